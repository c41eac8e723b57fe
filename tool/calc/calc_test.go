package calc_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/tool/calc"
)

var calculator = calc.New()

func run(ctx context.Context, expression string) (string, error) {
	args, _ := json.Marshal(map[string]string{"expression": expression})
	result, err := calculator.Run(ctx, args)
	return result.Content, err
}

func Example() {
	for _, args := range []string{`{"expression":"0.1+0.2"}`, `{"expression":"2^100"}`, `{"expression":"sqrt(2)"}`} {
		result, err := calc.New().Run(context.Background(), json.RawMessage(args))
		fmt.Println(result.Content, err)
	}
	// Output:
	// 0.3 <nil>
	// 1267650600228229401496703205376 <nil>
	// ≈ 1.4142135623731 <nil>
}

func TestAnswers(t *testing.T) {
	for expression, want := range map[string]string{
		"9223372036854775807+1": "9223372036854775808", "2+3*4": "14", "10-2-3": "5", "7/2": "3.5", "010+.5+1.": "11.5",
		"-2^2": "-4", "2**3**2": "512", "2^-2": "0.25", "1.5E3": "1500", "1e-3": "0.001", "1/3*3": "1",
		"2/3": "≈ 0.666666666666667 (exactly 2/3)", "10^20/3": "≈ 33333333333333333333.3333", "1e-50": "≈ 1e-50",
		"（１２＋３）×４÷５＝？": "12", "5−3": "2", "2²+2³": "12", "√16": "4",
		"1,234,567.5*2": "2469135", "1_000+1": "1001", "max(100,200)": "200", "pow(2, 10)": "1024",
		"$57200*2": "114400", "$57,200.50 - $200": "57000.5", "-$5+$-3": "-8", "15% * US$200 + 1 USD": "31", "$(1+2)": "3", "$2+3$": "5", `\$4/2`: "2",
		"￥１，２００．５＋３元": "1203.5", "＄８０×１５％": "12", "5€*2": "10", "3 euros + EUR 1.50": "4.5", "£2²": "4", "round($2.675, 2)": "2.68",
		"$2*max(100,200)": "400", "3万+1.5亿": "150030000", "2千万元/4": "5000000", "1.2 万亿": "1200000000000", "6∕2∗3。": "9",
		"7%3": "1", "-7 % 3": "2", "7 % -3": "-2", "7 mod 4": "3", "-7//2": "-4", "200*15%": "30", "(1+5%)^2": "1.1025", "5% - 3%": "0.02",
		"25!": "15511210043330985984000000", "0!": "1", "comb(52,5)": "2598960", "perm(5,2)": "20", "comb(2,5)": "0",
		"gcd(12,18)": "6", "lcm(4,-6)": "12", "lcm(0,0)": "0", "avg(1,2,6)": "3", "sum(1,2)": "3", "min(3,-1)": "-1", "abs(-2.5)": "2.5",
		"round(2.675,2)": "2.68", "round(-2.5)": "-3", "round(1250,-2)": "1300", "floor(-1.5)": "-2", "ceil(1.1)": "2", "trunc(-1.9)": "-1",
		"sqrt(10^40)": "100000000000000000000", "Math.sqrt(0.25)": "0.5", "(-8)^(1/3)": "-2", "27^(2/3)": "9", "sqrt(0)": "0",
		"log10(1000)": "3", "log2(2^5000)": "5000", "log(81,3)": "4", "ln(1)": "0", "ln(e)": "≈ 1", "exp(0)": "1",
		"sin(pi)": "≈ 0", "sin(30°)": "≈ 0.5", "cos(0)": "≈ 1", "tan(π/4)": "≈ 1", "degrees(acos(0.5))": "≈ 60", "sqrt(2)^2": "≈ 2",
		"round(pi,30)": "3.14159265358979323846264338328", "exp(1000)": "≈ 1.97007111401705e434",
		"round((1+0.05/365)^(365*30),6)": "4.481229", "sqrt(10^20+1)-10^10": "≈ 5e-11",
	} {
		if got, err := run(t.Context(), expression); err != nil || got != want {
			t.Errorf("%s = %q, %v; want %s", expression, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, expressions := range map[string][]string{
		"division by zero":  {"1/0", "1%0", "1//0", "0^-1", "tan(pi/2)", "1/sin(pi)", "log(2,1)"},
		"beyond 1e10000":    {"9^9^9", "1e999999999", "1e99999999999999999999", "0.1^99999", "2^2^2^2^2^2", "exp(1e9)"},
		"too large":         {"99999999!", "comb(1e9,5e8)"},
		"thousands":         {"1,5+2", "0,123", "1,23,456", "sqrt(1,000)", "max(1,234, 5)", "max(1,000,2)", "sum($1,200,$900)"},
		"ambiguous":         {"log(100)", "7%-3", "€1.500*2", "2*1.500 €"},
		"one currency":      {"$5+€3", "$1+50¢", "100美元+5元"},
		"uncertain":         {"sin(10^30)", "floor(sqrt(2)^2)"},
		"not a real number": {"sqrt(-1)"},
		"above zero":        {"ln(0)"},
		"from -1 to 1":      {"asin(2)"},
		"whole number":      {"2.5!", "(-1)!", "gcd(1.5,2)", "round(1,0.5)"},
		"expected":          {"", "1+", "(1", "1)", "2(3)", "1 000", "1.2.3", "5!!", "2²²", "1,2345", "3万5", "$", "5$3", "$5k", "3千克"},
		"no function":       {"foo(1)"},
		"no constant":       {"x+1"},
		"nested":            {strings.Repeat("(", 101) + "1" + strings.Repeat(")", 101), strings.Repeat("-", 500) + "1"},
		"longer than":       {strings.Repeat("1+", 1000) + "1"},
	} {
		for _, expression := range expressions {
			if got, err := run(t.Context(), expression); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40s = %.40q, %v; want an error with %q", expression, got, err, want)
			}
		}
	}
}

func TestFunctionsAgreeWithFloatingPoint(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for form, f := range map[string]func(float64) float64{
		"sqrt(%v)": math.Sqrt, "cbrt(%v)": math.Cbrt, "exp(%v)": math.Exp, "ln(%v)": math.Log, "log10(%v)": math.Log10,
		"tan(%v)": math.Tan, "atan(%v)": math.Atan, "asin(%v/20)": func(x float64) float64 { return math.Asin(x / 20) },
		"%v^-1.37": func(x float64) float64 { return math.Pow(x, -1.37) },
	} {
		for range 50 {
			x := random.Float64() * 20
			text, err := run(t.Context(), fmt.Sprintf(form, x))
			got, _ := strconv.ParseFloat(strings.TrimPrefix(text, "≈ "), 64)
			if err != nil || math.Abs(got/f(x)-1) > 1e-9 {
				t.Errorf(form+" = %s, %v; want %v", x, text, err, f(x))
			}
		}
	}
}

func TestCancellationStopsTheWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := run(ctx, "1+1"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func FuzzCalculator(f *testing.F) {
	for _, seed := range []string{"1+2*3", "sqrt(2)^-.5e1", "max(1,2)%3!", "log(1,000.5)", "acos(tan(5%))//7", "-$1,200+3万usd"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		got, err := run(t.Context(), expression)
		if err != nil || strings.HasPrefix(got, "≈") || len(got) > 2000 {
			return
		}
		if again, err := run(t.Context(), got); again != got {
			t.Fatalf("%q = %q, which reads back as %q, %v", expression, got, again, err)
		}
	})
}

func BenchmarkLongestExpressionOfHugeFractions(b *testing.B) {
	expression := strings.Repeat("(7/3)^9999.1*0+", 133) + "1"
	for b.Loop() {
		if _, err := run(b.Context(), expression); err != nil {
			b.Fatal(err)
		}
	}
}
