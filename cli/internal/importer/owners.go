package importer

import (
	"maps"
	"slices"

	"github.com/weft/weft/store"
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

// ownerOfItem returns the owner of an item. LangGraph's items have none, and a label
// that reads like an owner may be a project's id, so only its place can tell.
func (im *importer) ownerOfItem(namespace []string) (string, error) {
	var owners []string
	switch {
	case len(im.ItemOwners) > 0:
		for _, p := range im.ItemOwners {
			owners = append(owners, p.owner(namespace))
		}
	case im.Owners == nil && im.OwnerKey == "":
		return im.Owner, nil
	case len(namespace) == 2: // as langmem and LangGraph's guides name a user's memories
		if at := slices.Index(namespace, memoriesLabel); at >= 0 && im.owners[namespace[1-at]] {
			return namespace[1-at], nil
		}
	}
	owners = slices.Compact(slices.DeleteFunc(owners, func(owner string) bool { return owner == "" }))
	switch len(owners) {
	case 0:
		return "", skipf("it has no certain owner; say which label names one with --item-owner, such as users.{owner}")
	case 1:
		if err := (store.Key{Owner: owners[0], ID: "item"}).Validate(); err != nil {
			return "", skipf("Weft cannot take its owner (%v)", err)
		}
		return owners[0], nil
	}
	return "", skipf("the patterns give it more than one owner, such as %.60q and %.60q", owners[0], owners[1])
}
