package config

import (
	"slices"
	"strings"
	"testing"
)

func TestNoAgentLeadsPastAnothersRoles(t *testing.T) {
	rt, _ := open(t, `
agents:
  payroll: {description: Pays., roles: [hr, admin]}
  desk: {description: Helps., roles: [hr], tools: [payroll]}
  wider: {description: Helps., roles: [hr, sales], handoffs: [payroll]}
  middle: {description: Asks., hidden: true, tools: [payroll]}
  team: {kind: supervisor, workers: [middle]}
`, Options{})
	if roles, err := rt.file.Roles("desk"); err != nil || !slices.Equal(roles, []string{"hr"}) {
		t.Errorf("desk has %v, %v", roles, err)
	}
	for _, name := range []string{"wider", "team"} {
		if _, err := rt.file.Roles(name); err == nil || !strings.Contains(err.Error(), "hands work to payroll") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
