package importer

import (
	"maps"
	"strings"
	"testing"

	"github.com/weft/weft/store"
)

var ownerTables = []string{
	"thread-1,user-1\n\"a,b\",张三",
	"\uFEFFthread_id,owner\r\nthread-1,user-1\r\n\"a,b\",张三\r\n,\r\nnobody,\r\n",
	"thread-1;user-1\na,b;张三\n",
	"sep=;\nOwners of 2024;;\n\nUser ID;Note;Thread\nuser-1;;thread-1\n 张三 ;x;a,b\n",
	"id\tuser\tthread\towner\n1\tx\tthread-1\tuser-1\n2\ty\ta,b\t张三\n",
	"id,User Name,session_id,user_id\n1,Li,thread-1,user-1\n2,Li,\"a,b\",张三\n",
	"thread-1, user-1\n\"a,b\", \xd5\xc5\xc8\xfd\nthread-1,user-1\n",
}

func TestOwnersAreReadAsSpreadsheetsSaveThem(t *testing.T) {
	for _, table := range ownerTables {
		got, err := ReadOwners(strings.NewReader(table))
		if !maps.Equal(got, map[string]string{"thread-1": "user-1", "a,b": "张三"}) {
			t.Errorf("%q gave %q, %v", table, got, err)
		}
	}
}

func TestOwnersInDoubtAreRefused(t *testing.T) {
	for table, says := range map[string]string{
		"t,alice\nt,bob": "line 2 gives the thread",
		"t,1.23457E+17":  "a spreadsheet has rounded",
		"1,t,alice":      "line 1 has 3 columns",
		"thread,owner\n": "names no owner",
		"t,\"alice\nu,b": "save it as CSV again",
		"t,\"a\nb\"":     "line 1: store",
	} {
		if _, err := ReadOwners(strings.NewReader(table)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gave %v, want %q", table, err, says)
		}
	}
}

func FuzzReadOwners(f *testing.F) {
	for _, table := range ownerTables {
		f.Add(table)
	}
	f.Fuzz(func(t *testing.T, table string) {
		owners, _ := ReadOwners(strings.NewReader(table))
		for thread, owner := range owners {
			if thread == "" || owner == "" || store.ValidateOwner(owner) != nil {
				t.Fatalf("%q is given to %q", thread, owner)
			}
		}
	})
}
