package importer

import (
	"maps"
	"slices"
)

// ownerOf returns the owner of a thread. It never guesses one.
func (im *importer) ownerOf(t *thread) (string, error) {
	switch {
	case im.Owners != nil && im.Owners[t.id] == "":
		return "", skipf("the list of owners names no owner for it")
	case im.Owners != nil:
		return im.Owners[t.id], nil
	case im.OwnerKey == "":
		return im.Owner, nil
	case len(t.owners) == 0:
		return "", skipf("it has no owner, as its metadata lacks %q", im.OwnerKey)
	}
	owners := slices.Sorted(maps.Keys(t.owners))
	if len(owners) > 1 {
		return "", skipf("its metadata names more than one owner, such as %.60q and %.60q; choose one with a list of owners", owners[0], owners[1])
	}
	return owners[0], nil
}

// ownerOfItem returns the owner of an item. LangGraph's items have none, so
// where threads have several, it is the one that the namespace names.
func (im *importer) ownerOfItem(namespace []string) (owner string, err error) {
	if im.Owners == nil && im.OwnerKey == "" {
		return im.Owner, nil
	}
	for _, label := range namespace {
		if !im.owners[label] {
			continue
		}
		if owner != "" && owner != label {
			return "", skipf("its namespace names more than one owner")
		}
		owner = label
	}
	if owner == "" {
		return "", skipf("it has no owner, as no label of its namespace is the owner of a thread")
	}
	return owner, nil
}
