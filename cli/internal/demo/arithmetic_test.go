package demo

import (
	"strings"
	"testing"
)

// questions maps each to its expression, without spaces.
var questions = map[string]string{
	"What is 12*(3+4)?":                  "12*(3+4)",
	"Hi. Could you work out 17 * 23 now": "17*23",
	"what's 10-3":                        "10-3",
	"-3 + 5 =":                           "-3+5",
	"Calculate 1,200 divided by 0.5.":    "1200/0.5",
	"two plus two":                       "2+2",
	"6 x 7":                              "6*7",
	"2 to the power of 10":               "2^10",
	"subtract 3 from 10":                 "10-3",
	"multiply 6 by 7":                    "6*7",
	"the square root of 144":             "sqrt(144)",
	"What is sqrt(2)?":                   "sqrt(2)",
	"15% of 80":                          "15/100*80",
	"200 * 15 percent":                   "200*(15/100)",
	"10 % 3":                             "10%3",
	"What is 5!":                         "5!",
	"1/0":                                "1/0",
	"3乘以4等于多少":                           "3*4",
	"帮我算一下（１２＋３）×４？": "(12+3)*4",
	"一百零五减去二十三是多少":   "105-23",
	"两万五除以二点五":       "25000/2.5",
	"一亿二千万加十":        "120000000+10",
	"八十的百分之十五":       "80*15/100",
	"2的10次方":         "2^10",

	"How do I resume a thread?":     "",
	"What is HTTP/2?":               "",
	"What is 42?":                   "",
	"What happened on 2024-01-15?":  "",
	"Does it run 24/7?":             "",
	"Is gpt-4 supported?":           "",
	"It failed 3 times in one hour": "",
	"twenty plus 3 times 4":         "",
	"and times 2?":                  "",
	"如何添加一个节点？":                     "",
	"":                              "",
}

func TestArithmetic(t *testing.T) {
	for question, want := range questions {
		if got := strings.ReplaceAll(arithmetic(question, ""), " ", ""); got != want {
			t.Errorf("%q gave %q, want %q", question, got, want)
		}
	}
}

func TestArithmeticGoesOnFromThePreviousExpression(t *testing.T) {
	for question, want := range map[string]string{
		"And times 2?": "(1+2) * 2", "divide that by 4": "(1+2) / 4", "再减5呢": "(1+2) -5",
		"4*5": "4*5", "如何添加一个节点？": "",
	} {
		if got := arithmetic(question, "1+2"); got != want {
			t.Errorf("%q gave %q, want %q", question, got, want)
		}
	}
}

func FuzzArithmetic(f *testing.F) {
	for question := range questions {
		f.Add(question)
	}
	f.Fuzz(func(t *testing.T, question string) {
		got := arithmetic(question, "1")
		if strings.Trim(got, "0123456789+-*/^%!(). abcdefghijklmnopqrstuvwxyz") != "" {
			t.Errorf("%q gave %q, which is not an expression", question, got)
		}
	})
}
