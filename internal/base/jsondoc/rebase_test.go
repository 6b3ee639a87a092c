package jsondoc

import "testing"

func TestRebase(t *testing.T) {
	for _, c := range []struct{ base, mine, theirs, want string }{
		{`{"a":1,"b":1}`, `{"a": 2, "b": 1}`, `{"a":1,"b":9007199254740993}`, `{"a":2,"b":9007199254740993}`},
		{`{"a":1}`, `{"a":2}`, `{"a":3}`, `{"a":2}`},
		{`{"a":1,"b":1}`, `{"b":1,"c":1}`, `{"a":1,"d":1}`, `{"c":1,"d":1}`},
		{`{"a":{"x":1}}`, `{"a":{"x":2}}`, `{}`, `{"a":{"x":2}}`},
		{`{"f":{"a":1,"b":1},"l":1}`, `{"f":{"b":1,"a":1},"l":1}`, `{"f":{"a":1,"b":2},"l":2}`, `{"f":{"b":2,"a":1},"l":2}`},
		{`{"n":[{"id":"a"},{"id":"b"}]}`, `{"n":[{"id":"a"},{"id":"b","x":1}]}`, `{"n":[{"id":"c"},{"id":"b","y":1}]}`, `{"n":[{"id":"c"},{"id":"b","x":1,"y":1}]}`},
		{`{"n":[1]}`, `{"n":[1,2]}`, `{"n":[3]}`, `{"n":[1,2]}`},
	} {
		if got, err := Rebase([]byte(c.base), []byte(c.mine), []byte(c.theirs)); err != nil || string(got) != c.want {
			t.Errorf("%s and %s over %s: got %s, %v", c.mine, c.theirs, c.base, got, err)
		}
	}
}
