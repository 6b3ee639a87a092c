package collation

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"
)

func TestTextSortsAsInADictionary(t *testing.T) {
	want := []string{"", " x", "10", "9", "acorn", "Acorn", "Birch", "cote", "coté", "côte", "Éclair", "eMarket", "Øre", "zebra", "Zenith", "οδος", "Иван", "北京"}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, Compare); !slices.Equal(got, want) {
		t.Errorf("the order is %q", got)
	}
}

// pieces join into letters, carry no weight, or change their length when folded.
var pieces = strings.Split("a|A|b|l|L|i|I|İ|ı|e|é|É|\u0301|\u0306|\u0323|\u0307|\u0338|<|=|·|æ|ŀ|\u0387|ا|\u0653|\u037e|ß|s|S| |-|\n|\x00|\x01|\u200d|1|и|й|И|ς|Σ|เ|ก|한|\u1112|\u1161|\u11ab|か|\u3099|北|😀|🦊|\u0cc6|\u0cc2|\u0cd5|\xff|plain words", "|")

func randomText(r *rand.Rand) string {
	text := []string{"", "", "", strings.Repeat("x", 46), strings.Repeat("é", 46), strings.Repeat("\x01", 800)}[r.IntN(6)]
	for range r.IntN(5) {
		text += pieces[r.IntN(len(pieces))]
	}
	return text
}

func TestShortcutsAndKeysAgreeWithTheLibrary(t *testing.T) {
	r, library := rand.New(rand.NewPCG(1, 1)), collate.New(language.Und)
	for range 4000 {
		start := randomText(r)
		a, b := start+randomText(r), start+randomText(r)
		want := cmp.Or(library.CompareString(a, b), strings.Compare(a, b))
		if got := Compare(a, b); got != want {
			t.Fatalf("%+q and %+q compare as %d", a, b, got)
		}
		if got := bytes.Compare(AppendKey(nil, a), AppendKey(nil, b)); got != want {
			t.Fatalf("the keys of %+q and %+q compare as %d", a, b, got)
		}
		if got := bytes.Compare(append(AppendLetters(nil, a), 0, 0), append(AppendLetters(nil, b), 0, 0)); got != 0 && got != want {
			t.Fatalf("the letters of %+q and %+q compare as %d", a, b, got)
		}
		if !bytes.HasPrefix(AppendLetters(nil, a), LettersOfPrefix(start)) {
			t.Fatalf("the letters of %+q do not begin with those of %+q", a, start)
		}
		if got, want := Fold(a), string(foldAny([]byte(a))); got != want {
			t.Fatalf("%+q folds to %+q, want %+q", a, got, want)
		}
		if Fold(norm.NFD.String(a)) != Fold(a) {
			t.Fatalf("%+q folds otherwise once it is decomposed", a)
		}
	}
}

func TestSearchingIgnoresCaseAndForm(t *testing.T) {
	for _, c := range []struct {
		text, part string
		found      bool
	}{
		{"ΟΔΟΣ", "οδος", true}, {"οδοσήμανση", "ΟΔΟΣ", true}, {"Le cafe\u0301 noir", "CAFÉ", true}, {"café", "cafe\u0301", true},
		{"Hauptstraße", "STRASSE", true}, {"İstanbul", "istanbul", true}, {"Ꭰ", "ꭰ", true}, {"@AZ[`az{ AND MORE", "@az[`az{ and", true},
		{"cafe\u0301", "cafe", false}, {"が", "か", false}, {"й", "и", false}, {"@[", "`{", false},
	} {
		if got := Contains(c.text, Fold(c.part)); got != c.found {
			t.Errorf("%q in %q: %t", c.part, c.text, got)
		}
	}
}

func TestAPlaceInFoldedTextLeadsBack(t *testing.T) {
	text := strings.Repeat("E\u0301ẞ ", 500) + "needle"
	at := Unfolded(text, strings.Index(Fold(text), "needle"))
	if before := strings.Index(text, "needle") - at; before < 0 || before > 40 {
		t.Errorf("the place is %d bytes before the word", before)
	}
}

func TestContainsAgreesWithSearchingFoldedText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	letters := strings.Split("a b k s A B K S @ ` 1 ß \u212a é \u0301", " ")
	for range 20_000 {
		var text string
		for n, kinds := r.IntN(40), 11+4*r.IntN(2); n > 0; n-- {
			text += letters[r.IntN(kinds)]
		}
		text = strings.Repeat("-", r.IntN(20)) + text + letters[r.IntN(len(letters))]
		folded := Fold(text)
		start := r.IntN(len(folded))
		for _, part := range []string{folded[start:], folded[start : start+r.IntN(len(folded)-start)], "kas", "ss"} {
			if got := Contains(text, part); got != strings.Contains(folded, part) {
				t.Fatalf("Contains(%q, %q) = %t", text, part, got)
			}
		}
	}
}

func BenchmarkText(b *testing.B) {
	for name, text := range map[string]string{"ASCII": "Quarterly review of Acme's orders", "accents": "Révision trimestrielle des commandes", "Cyrillic": "Квартальный обзор заказов"} {
		other, buffer := text[:8]+"z", make([]byte, 0, 256)
		for work, do := range map[string]func(){
			"compare": func() { Compare(text, other) }, "letters": func() { AppendLetters(buffer, text) }, "fold": func() { AppendFold(buffer, text) },
		} {
			b.Run(work+" "+name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					do()
				}
			})
		}
	}
}
