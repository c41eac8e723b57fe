package journal

// taskIndex finds a task's progress by its id. Ids count up from 1, so a list
// serves, and is quicker than a map. The map is for those that follow a gap, as
// after a prune.
type taskIndex struct {
	dense  []*Progress
	sparse map[int]*Progress
}

func (x *taskIndex) find(id int) *Progress {
	if 0 < id && id <= len(x.dense) {
		return x.dense[id-1]
	}
	return x.sparse[id]
}

// add takes a task that find does not know.
func (x *taskIndex) add(p *Progress) {
	if p.ID == len(x.dense)+1 {
		x.dense = append(x.dense, p)
		return
	}
	if x.sparse == nil {
		x.sparse = map[int]*Progress{}
	}
	x.sparse[p.ID] = p
}
