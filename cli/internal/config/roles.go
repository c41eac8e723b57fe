package config

import (
	"fmt"
	"slices"
	"strings"
)

// Roles returns those that a served agent is limited to. It fails if the agent
// would let a user reach another, at any depth, that the user may not run.
func (f *File) Roles(name string) ([]string, error) {
	own := f.doc.Agents[name].Roles
	reached := []string{name}
	for i := 0; i < len(reached); i++ {
		spec := f.doc.Agents[reached[i]]
		isOther := func(role string) bool { return !slices.Contains(spec.Roles, role) }
		if len(spec.Roles) > 0 && (len(own) == 0 || slices.ContainsFunc(own, isOther)) {
			return nil, f.at("agents."+name, fmt.Errorf("%s hands work to %s, which is limited to roles; give it roles from [%s] too",
				name, reached[i], strings.Join(spec.Roles, ", ")))
		}
		for _, next := range slices.Concat(spec.toolNames(), spec.Workers, spec.Handoffs) {
			if !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	return own, nil
}

// Approvers returns the roles that the file's approvals need, in order.
func (f *File) Approvers() []string {
	var roles []string
	for _, spec := range f.doc.Agents {
		for _, approval := range spec.Approvals {
			if approval.Role != "" {
				roles = append(roles, approval.Role)
			}
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}
