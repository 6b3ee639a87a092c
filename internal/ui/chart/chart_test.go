package chart

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestEveryKindDrawsAnyFiguresAndEscapesItsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []float64{0, 0, 1, 3, -7, .002, 1e300, -1e300, 12345}
	for _, kind := range strings.Fields("bar horizontal-bar line area pie donut funnel scatter treemap sankey combo radar") {
		for range 200 {
			c := Chart{Kind: kind, Series: make([]Series, 1+random.IntN(3))}
			for range 1 + random.IntN(5) {
				c.Labels = append(c.Labels, `"><script>`)
			}
			for i := range c.Series {
				c.Series[i] = Series{Name: "<script>", Earlier: i == 1, Format: func(float64) string { return "<script>" }}
				for range c.Labels {
					c.Series[i].Points = append(c.Series[i].Points, Point{Value: values[random.IntN(len(values))], Text: []string{"", "<script>"}[random.IntN(2)]})
				}
			}
			drawn := string(c.HTML())
			for _, fault := range []string{"<script", "NaN", "Inf", "%!", `width="-`, `height="-`} {
				if strings.Contains(drawn, fault) {
					t.Fatalf("%s in %+v:\n%s", fault, c, drawn)
				}
			}
			if err := xml.Unmarshal([]byte(drawn), new(struct{})); err != nil {
				t.Fatalf("%v:\n%s", err, drawn)
			}
		}
	}
}

func TestAnAxisHasRoundStepsAroundItsValues(t *testing.T) {
	for want, values := range map[string][]float64{"{0 1}": {0, 2}, "{0 30}": {101}, "{-10 10}": {-3, 25}, "{0 0.2}": {.5}} {
		var s Series
		for _, v := range values {
			s.Points = append(s.Points, Point{Value: v})
		}
		if got := fmt.Sprint(scaleOf([]Series{s})); got != want {
			t.Errorf("%v gets the axis %s, want %s", values, got, want)
		}
	}
}
