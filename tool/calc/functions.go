package calc

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// maxFactorial is the largest n whose factorial has under 10,000 digits.
const maxFactorial = 3248

// call applies the function name to one or more arguments.
func call(name string, args []number) (number, error) {
	one, two, many := unary(name), binary(name), variadic(name)
	switch {
	case one != nil && len(args) == 1:
		return one(args[0])
	case two != nil && len(args) == 2:
		return two(args[0], args[1])
	case many != nil:
		var c chain
		n := args[0]
		for _, arg := range args[1:] {
			n = c.do(many, n, arg)
		}
		if name == "avg" || name == "mean" {
			n = c.do(div, n, integer(int64(len(args))))
		}
		return n, c.err
	case name == "log" && len(args) == 1:
		return number{}, errors.New("log(x) is ambiguous; write ln(x), log10(x) or log(x, base)")
	case one != nil || two != nil:
		return number{}, fmt.Errorf("%s does not take %d argument(s); inside a function, write numbers without thousands separators", name, len(args))
	}
	return number{}, fmt.Errorf("there is no function %q; the tool's description lists them", name)
}

func unary(name string) func(number) (number, error) {
	with := func(op func(a, b number) (number, error), b number) func(number) (number, error) {
		return func(a number) (number, error) { return op(a, b) }
	}
	rounding := func(round func(*big.Rat) *big.Int) func(number) (number, error) {
		return func(n number) (number, error) { return toWhole(n, round) }
	}
	sin := func(n number) (number, error) { return wave(n, math.Sin) }
	cos := func(n number) (number, error) { return wave(n, math.Cos) }
	switch name {
	case "sqrt":
		return with(power, exactly(big.NewRat(1, 2)))
	case "cbrt":
		return with(power, exactly(big.NewRat(1, 3)))
	case "exp":
		return exp
	case "ln":
		return ln
	case "log10", "lg":
		return with(logarithm, integer(10))
	case "log2":
		return with(logarithm, integer(2))
	case "sin":
		return sin
	case "cos":
		return cos
	case "tan":
		return func(n number) (number, error) {
			var c chain
			return c.do(div, c.apply(sin, n), c.apply(cos, n)), c.err
		}
	case "asin", "arcsin":
		return asin
	case "acos", "arccos":
		return func(n number) (number, error) {
			var c chain
			return c.do(sub, c.do(div, pi(), integer(2)), c.apply(asin, n)), c.err
		}
	case "atan", "arctan":
		return func(n number) (number, error) { return monotone(n, math.Atan) }
	case "radians":
		return radians
	case "degrees":
		return func(n number) (number, error) {
			var c chain
			return c.do(div, n, c.apply(radians, integer(1))), c.err
		}
	case "abs":
		return func(n number) (number, error) { return larger(n, n.neg()) }
	case "floor":
		return rounding(floor)
	case "ceil":
		return rounding(ceil)
	case "trunc", "int":
		return rounding(trunc)
	case "round":
		return rounding(nearest)
	case "factorial":
		return factorial
	}
	return nil
}

func binary(name string) func(a, b number) (number, error) {
	switch name {
	case "pow":
		return power
	case "log":
		return logarithm
	case "mod":
		return mod
	case "round":
		return roundTo
	case "perm":
		return perm
	case "comb":
		return comb
	}
	return nil
}

func variadic(name string) func(a, b number) (number, error) {
	switch name {
	case "sum", "avg", "mean":
		return add
	case "max":
		return larger
	case "min":
		return func(a, b number) (number, error) { return pick(a, b, slices.MinFunc), nil }
	case "gcd":
		return gcd
	case "lcm":
		return lcm
	}
	return nil
}

func pick(a, b number, choose func([]*big.Rat, func(x, y *big.Rat) int) *big.Rat) number {
	return number{choose([]*big.Rat{a.lo, b.lo}, (*big.Rat).Cmp), choose([]*big.Rat{a.hi, b.hi}, (*big.Rat).Cmp)}
}

func larger(a, b number) (number, error) { return pick(a, b, slices.MaxFunc), nil }

func radians(n number) (number, error) {
	var c chain
	return c.do(div, c.do(mul, n, pi()), integer(180)), c.err
}

// asin goes by the half angle, as math.Asin loses digits near ±1.
func asin(n number) (number, error) {
	if n.lo.Cmp(big.NewRat(-1, 1)) < 0 || n.hi.Cmp(big.NewRat(1, 1)) > 0 {
		return number{}, errors.New("asin and acos need a number from -1 to 1")
	}
	var c chain
	cos := c.apply(unary("sqrt"), c.do(sub, integer(1), c.do(mul, n, n)))
	half := c.apply(unary("atan"), c.do(div, n, c.do(add, integer(1), cos)))
	return c.do(mul, half, integer(2)), c.err
}

func roundTo(n, places number) (number, error) {
	if !places.isInt() || places.lo.Num().CmpAbs(big.NewInt(99)) > 0 {
		return number{}, errors.New("round takes a whole number of places from -99 to 99")
	}
	var c chain
	scale := c.do(power, integer(10), places)
	return c.do(div, c.apply(unary("round"), c.do(mul, n, scale)), scale), c.err
}

func gcd(a, b number) (number, error) {
	if !a.isInt() || !b.isInt() {
		return number{}, errors.New("gcd and lcm need whole numbers")
	}
	return whole(new(big.Int).GCD(nil, nil, a.lo.Num(), b.lo.Num())), nil
}

func lcm(a, b number) (number, error) {
	divisor, err := gcd(a, b)
	if err != nil || divisor.hasZero() {
		return divisor, err
	}
	var c chain
	return c.apply(unary("abs"), c.do(mul, c.do(div, a, divisor), b)), c.err
}

func factorial(n number) (number, error) { return perm(n, n) }

func perm(n, k number) (number, error) {
	return count(n, k, func(n, k int64) *big.Int {
		if k > maxFactorial {
			return nil
		}
		return new(big.Int).MulRange(n-k+1, n)
	})
}

func comb(n, k number) (number, error) {
	return count(n, k, func(n, k int64) *big.Int {
		k = min(k, n-k)
		if k > maxFactorial {
			return nil
		}
		ways := new(big.Int).MulRange(n-k+1, n)
		return ways.Quo(ways, new(big.Int).MulRange(1, k))
	})
}

// count checks the arguments of ways, which returns nil if k is too large.
func count(n, k number, ways func(n, k int64) *big.Int) (number, error) {
	switch {
	case !n.isInt() || !k.isInt() || n.lo.Sign() < 0 || k.lo.Sign() < 0:
		return number{}, errors.New("factorials, comb and perm need whole numbers that are not negative")
	case k.lo.Cmp(n.lo) > 0:
		return integer(0), nil
	case n.lo.Num().BitLen() <= 62:
		if i := ways(n.lo.Num().Int64(), k.lo.Num().Int64()); i != nil {
			return span(new(big.Rat).SetInt(i))
		}
	}
	return number{}, fmt.Errorf("too large: factorials, comb and perm multiply at most %d numbers, each below 2^62", maxFactorial)
}
