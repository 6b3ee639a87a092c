package codec

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
)

func number(digits string) Value { return Number(decimal.RequireFromString(digits)) }

func randomDecimal(r *rand.Rand) decimal.Decimal {
	digits := []string{"", "-"}[r.IntN(2)]
	for range 1 + r.IntN([]int{3, 11, 20, 40}[r.IntN(4)]) {
		digits += string("00199257"[r.IntN(8)])
	}
	return decimal.RequireFromString(fmt.Sprintf("%se%d", digits, r.IntN(26)-21))
}

func key(v Value) []byte {
	key, _ := v.AppendKey(nil)
	return key
}

// These bytes are in users' stores. A change that fails this test needs a new version byte.
func TestStoredBytesNeverChange(t *testing.T) {
	created := Instant(time.Date(2027, 5, 1, 12, 0, 0, 5e6, time.UTC))
	cells := []struct {
		slot             Slot
		v                Value
		stored, key, out string
	}{
		{CreatedAt, created, "03800001a53b1a2205", "20800001a53b1a2205", `"2027-05-01T12:00:00.005Z"`},
		{CreatedBy, Text("u"), "0475", "30750001", `"u"`},
		{UpdatedAt, created, "03800001a53b1a2205", "20800001a53b1a2205", `"2027-05-01T12:00:00.005Z"`},
		{9, number("-12.50"), "2183ffffff", "107ffdcecdcaff", `-12.5`},
		{10, number("9007199254740993"), "200100000000002000", "1280103930303731393932353437343039393300", `9007199254740993`},
		{11, number("1e18"), "1f31303030303030303030303030303030303030", "1280133100", `1000000000000000000`},
		{12, Text("\x00\""), "050022", "3000ff220001", `"\u0000\""`},
		{13, Encode([]any{true, nil}), "0601020100", "400601020100ff0001", `[true,null]`},
		{14, Encode(map[string]any{"a": false}), "077b2261223a66616c73657d", "50077b2261223a66616c73657d0001", `{"a":false}`},
	}
	b, values := Edit(nil, 0), ""
	for _, c := range cells {
		b.Set(c.slot, c.v)
		if c.slot != UpdatedAt {
			values += c.stored
		}
		got := [...]string{hex.EncodeToString(c.v), hex.EncodeToString(key(c.v)), string(c.v.AppendJSON(nil)), string(value.AppendJSON(nil, c.v.Decode()))}
		if want := [...]string{c.stored, c.key, c.out, c.out}; got != want {
			t.Errorf("slot %d is %q, want %q", c.slot, got, want)
		}
	}
	want := "010100" + "077e000000000000" + "1f0028002a002a002f0038004c004f0054006000" + values
	if got := hex.EncodeToString(b.Record()); got != want {
		t.Errorf("the record is\n%s, want\n%s", got, want)
	}
}

func TestRecordsOfEveryShapeReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var record Record
		want, slots := map[Slot]Value{}, []int{6, 64, 300}[r.IntN(3)]
		for range 3 {
			b := Edit(record, 0)
			for range r.IntN(30) {
				slot, v := Slot(r.IntN(slots)), Text(strings.Repeat("x", []int{0, 1, 1, 9, 30_000}[r.IntN(5)]))
				if want[slot] = v; r.IntN(4) == 0 {
					v = nil
					delete(want, slot)
				}
				b.Set(slot, v)
			}
			record = b.Record()
			for slot := range Slot(400) {
				if got := record.Get(slot); !Equal(got, want[slot]) {
					t.Fatalf("slot %d holds %d bytes, want %d", slot, len(got), len(want[slot]))
				}
			}
		}
	}
}

func TestNumbersAreExact(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var sum Sum
	total := decimal.Zero
	for range 20_000 {
		x, y := randomDecimal(r), randomDecimal(r)
		a, b := Number(x), Number(y)
		if got := string(a.AppendJSON(nil)); got != x.String() || !a.Decimal().Equal(x) || !Equal(a, number(got)) {
			t.Fatalf("%s reads back as %s", x, got)
		}
		if want := x.Cmp(y); Compare(a, b) != want || bytes.Compare(key(a), key(b)) != want || Equal(a, b) != (want == 0) {
			t.Fatalf("%s and %s compare wrongly", x, y)
		}
		sum.Add(a)
		total = total.Add(x)
	}
	for range 100 {
		sum.Add(number("999999999999999999"))
	}
	if want := total.Add(decimal.RequireFromString("99999999999999999900")); !sum.Total().Equal(want) {
		t.Errorf("the sum is %s, want %s", sum.Total(), want)
	}
}

func TestKeysSortAsValuesDo(t *testing.T) {
	ascending := []Value{
		nil, Encode(false), Encode(true), number("-10"), number("-1.01"), number("-1"), Int(0), number("0.05"), Int(1), Int(10),
		Instant(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)), Instant(time.Unix(0, 0)),
		Text(""), Text("\x00"), Text("a"), Text("a\x00"), Text("a\x00b"), Text("a\""), Text(strings.Repeat("a", 500)), Text("ab"), Text("é"),
		Encode([]any{}), Encode([]any{"a"}), Encode(map[string]any{}),
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if want := cmp.Compare(i, j); Compare(a, b) != want || bytes.Compare(key(a), key(b)) != want || i != j && bytes.HasPrefix(key(a), key(b)) {
				t.Errorf("%s and %s compare wrongly", a.AppendJSON(nil), b.AppendJSON(nil))
			}
		}
		if from, below := a.Kind().KeyBounds(); key(a)[0] < from || key(a)[0] >= below {
			t.Errorf("the key of %s is outside its kind's bounds", a.AppendJSON(nil))
		}
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	b := Edit(nil, 2)
	b.Set(9, number("123456789012.5"))
	b.Set(200, number("1e30"))
	record, out := b.Record(), make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() {
		if Compare(record.Get(9), record.Get(200)) >= 0 || len(record.Get(9).AppendJSON(out)) != 14 {
			t.Error("the values read wrongly")
		}
	}); n != 0 {
		t.Errorf("reading allocates %v times", n)
	}
}

func TestIDsAscend(t *testing.T) {
	shape, last := regexp.MustCompile(`^[0-9A-Za-z]{16}$`), ""
	for range 10_000 {
		id := NewID()
		if !shape.MatchString(id) || id <= last {
			t.Fatalf("%q follows %q", id, last)
		}
		last = id
	}
}
