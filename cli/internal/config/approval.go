package config

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	exprfile "github.com/expr-lang/expr/file"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/cli/internal/config/internal/strictyaml"
	"github.com/weft/weft/tool"
)

// rules turns an agent's approvals into rules for the tools that it has. If those
// are partial, an approval for any other is left out, and else it is a mistake.
func (f *File) rules(name string, spec agentSpec, tools []*tool.Tool, partial bool) ([]agent.Rule, error) {
	names := namesOf(tools)
	var rules []agent.Rule
	for i, a := range spec.Approvals {
		path := item("agents."+name+".approvals", i)
		var schema json.RawMessage
		at := slices.Index(names, a.Tool)
		if at >= 0 {
			schema = tools[at].Schema
		} else if !partial {
			return nil, f.at(path+".tool", fmt.Errorf("%s has no tool %s; %s", name, strictyaml.Quote(a.Tool), strictyaml.Suggest(a.Tool, names)))
		}
		rule := agent.Rule{Tool: a.Tool, Confirm: a.Confirm, Review: a.Review, Expires: a.Expires, Role: a.Role}
		if a.When != "" {
			when, err := condition(a.When, schema)
			if err != nil {
				return nil, f.at(path+".when", err)
			}
			rule.When = when
		}
		if at >= 0 {
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

func namesOf(tools []*tool.Tool) []string {
	var names []string
	for _, t := range tools {
		names = append(names, t.Name)
	}
	return names
}

// conditionEnv is what a condition can read.
type conditionEnv struct {
	Args   map[string]any    `expr:"args"`
	Owner  string            `expr:"owner"`
	Claims map[string]string `expr:"claims"`
}

// condition compiles a rule's when, for a tool whose arguments have that schema.
// A misspelt argument is an error, and a condition that cannot be worked out for
// a call holds: either would otherwise let the tool run unasked.
func condition(source string, schema json.RawMessage) (func(context.Context, json.RawMessage) (bool, error), error) {
	var used argumentNames
	program, err := expr.Compile(source, expr.Env(conditionEnv{}), expr.AsBool(), expr.DisableBuiltin("now"), expr.Patch(&used))
	if e, ok := errors.AsType[*exprfile.Error](err); ok {
		err = errors.New(e.Message) // without its excerpt of the source
	}
	if err != nil {
		return nil, fmt.Errorf("%w; write a condition on args, owner and claims, such as args.amount > 100", err)
	}
	var declared struct{ Properties map[string]any }
	if json.Unmarshal(schema, &declared) == nil && len(declared.Properties) > 0 {
		for _, name := range used {
			if _, ok := declared.Properties[name]; !ok {
				return nil, fmt.Errorf("the tool has no argument %s; %s", strictyaml.Quote(name), strictyaml.Suggest(name, slices.Sorted(maps.Keys(declared.Properties))))
			}
		}
	}
	return func(ctx context.Context, args json.RawMessage) (bool, error) {
		env := conditionEnv{Owner: weft.Owner(ctx), Claims: weft.Claims(ctx)}
		if json.Unmarshal(args, &env.Args) != nil {
			return true, nil
		}
		result, err := expr.Run(program, env)
		return err != nil || result != false, nil
	}, nil
}

// argumentNames collects each NAME of args.NAME in a condition.
type argumentNames []string

func (a *argumentNames) Visit(node *ast.Node) {
	if member, ok := (*node).(*ast.MemberNode); ok {
		of, _ := member.Node.(*ast.IdentifierNode)
		name, _ := member.Property.(*ast.StringNode)
		if of != nil && name != nil && of.Value == "args" {
			*a = append(*a, name.Value)
		}
	}
}
