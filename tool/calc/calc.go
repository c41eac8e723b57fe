// Package calc is the calculator tool. It computes with exact fractions, and
// where that is impossible prints only the digits that it can vouch for.
package calc

import (
	"context"
	"fmt"

	"github.com/weft/weft/tool"
)

const description = "Calculate any total, product or percentage exactly, from an arithmetic expression. " +
	"Operators: + - * / ^ // % ! and parentheses. " +
	"Functions: sqrt cbrt pow exp ln log10 log2 log(x,base) sin cos tan asin acos atan (in radians) radians degrees " +
	"abs floor ceil trunc round(x,places) mod min max sum avg gcd lcm comb perm. Constants: pi e."

type arguments struct {
	Expression string `json:"expression"`
}

// New returns the tool calculator, whose one argument is expression. A result
// that is not exact starts with ≈.
//
// An expression has at most 2,000 characters and 100 levels of nesting, and
// every number in it stays between about 1e-10000 and 1e10000, or is zero.
//
// The factorial, comb and perm take at most 3,248 factors. The syntax is:
//   - The operators + - * / ^ ** ! ² ³ √ °. Multiplication needs its sign, -2^2 is
//     -4, and 2^3^2 is 512.
//   - Floor division as //, and the remainder with the divisor's sign as % or
//     mod. 15% is 0.15 when no operand follows.
//   - Thousands separators, outside functions only. Decimal commas are refused.
//   - Full-width digits and signs, 万 and 亿 after a number, and the sign or name of
//     one currency, which the result leaves out.
//   - sqrt, cbrt, pow, exp, ln, log10, log2 and log(x,base). log(x) is refused as
//     ambiguous.
//   - sin, cos, tan, asin, acos, atan, radians, degrees, pi and e, in radians.
//   - abs, floor, ceil, trunc and round(x,places), which rounds halves away from
//     zero.
//   - min, max, sum, avg, gcd, lcm, factorial, comb and perm.
func New() *tool.Tool {
	t := tool.New("calculator", description, func(ctx context.Context, args arguments) (string, error) {
		n, err := evaluate(ctx, args.Expression)
		if err != nil {
			return "", fmt.Errorf("calc: %w", err)
		}
		text, err := format(n)
		if err != nil {
			return "", fmt.Errorf("calc: %w", err)
		}
		return text, nil
	})
	t.ReadOnly = true
	return t
}
