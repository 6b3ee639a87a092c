package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// Tasks with long notes, the questions that are asked of them, and how Draftgate is asked over REST.

const (
	vocabularySize = 30_000
	// stopWords is how many of the commonest words nobody looks for.
	stopWords = 100
	// questionCount is how many different arguments each read has.
	questionCount = 200
	pageSize      = 50
	searchResults = 10
	// defaultWriteEvery makes one operation in so many of a read scenario a write.
	defaultWriteEvery = 20
)

// vocabulary has made-up words, the commonest first, and so the shortest.
var vocabulary = sync.OnceValue(func() []string {
	const consonants, vowels, endings = "tnsrhldcmfpgwbvk", "eaoiu", "tnrlmk"
	words := make([]string, vocabularySize)
	for rank := range words {
		for n := rank + 1; n > 0; n /= len(consonants) * len(vowels) {
			words[rank] += string(consonants[n%len(consonants)]) + string(vowels[n/len(consonants)%len(vowels)])
		}
		words[rank] += string(endings[rank%len(endings)])
	}
	return words
})

// zipfRank draws a word from some rank on. As in real text, its frequency is inverse to its rank.
func zipfRank(r *rand.Rand, from int) int {
	return int(float64(from+1)*math.Pow(vocabularySize/float64(from+1), r.Float64())) - 1
}

// ranksAt returns the 5 to 60 words of a task's notes.
func ranksAt(i int) []int {
	r := rand.New(rand.NewPCG(uint64(i), 1))
	ranks := make([]int, 5+r.IntN(56))
	for w := range ranks {
		ranks[w] = zipfRank(r, 0)
	}
	return ranks
}

func notesAt(i int) string {
	var notes []byte
	for w, rank := range ranksAt(i) {
		if w%12 == 0 {
			notes = append(append(notes, ". "...), vocabulary()[rank]...)
			notes[len(notes)-len(vocabulary()[rank])] -= 'a' - 'A'
		} else {
			notes = append(append(notes, ' '), vocabulary()[rank]...)
		}
	}
	return string(notes[2:]) + "."
}

// edit is new notes for any task. It adds only a number, so the answers to the questions stay the same.
func edit(c *connection, size int) (i int, notes string) {
	i = c.rand.IntN(size)
	return i, fmt.Sprint(notesAt(i), " ", c.rand.IntN(1e6))
}

// soughtWord is a word, with how many tasks' notes contain it, and how many have a word that begins with it.
type soughtWord struct {
	text             string
	contain, beginOf int
}

func soughtWords(size int) []soughtWord {
	r := rand.New(rand.NewPCG(0, 2))
	words, within := make([]soughtWord, questionCount), make([][]int, vocabularySize)
	for w := range words {
		words[w].text = vocabulary()[zipfRank(r, stopWords)]
		for rank, other := range vocabulary() {
			if strings.Contains(other, words[w].text) {
				within[rank] = append(within[rank], w)
			}
		}
	}
	for i := range size {
		begins := map[int]bool{}
		for _, rank := range ranksAt(i) {
			for _, w := range within[rank] {
				begins[w] = begins[w] || strings.HasPrefix(vocabulary()[rank], words[w].text)
			}
		}
		for w, isBeginning := range begins {
			if words[w].contain++; isBeginning {
				words[w].beginOf++
			}
		}
	}
	return words
}

// listing asks for the cheapest tasks with a value in a field, from some cost on.
type listing struct {
	field, value string
	from         int
	// total and cheapest are the answer.
	total, cheapest int
}

// listings go by "status" or by "priority", and match an eighth to a third of the tasks.
func listings(size int, field string) []listing {
	r := rand.New(rand.NewPCG(0, 3))
	valueOf := func(t task) string { return priorities[t.i%3] }
	if field == "status" {
		valueOf = func(t task) string { return statuses[t.status] }
	}
	all := make([]listing, questionCount)
	for n := range all {
		l := listing{field: field, value: valueOf(taskAt(n)), from: r.IntN(maxCost / 2), cheapest: maxCost}
		for i := range size {
			if t := taskAt(i); t.cost >= l.from && valueOf(t) == l.value {
				l.total, l.cheapest = l.total+1, min(l.cheapest, t.cost)
			}
		}
		all[n] = l
	}
	return all
}

func (l listing) check(a answer, totalKey string) error {
	return a.is(totalKey, l.total).is("cost", l.cheapest).times(`"due_date":`, min(pageSize, l.total)).err
}

func pick[T any](c *connection, from []T) T { return from[c.rand.IntN(len(from))] }

// withWrites makes one operation in so many a write, so that no cache has it easy. With 0 there are none.
func withWrites(every int, write, read operation) operation {
	return func(c *connection) error {
		if every > 0 && c.rand.IntN(every) == 0 {
			return write(c)
		}
		return read(c)
	}
}

// restTasks is a server's tasks, with the calls that Draftgate and PocketBase take alike.
type restTasks struct {
	path    string
	as      credential
	ids     []string
	project string
}

func (t *restTasks) get(c *connection) error {
	i := c.rand.IntN(len(t.ids))
	return c.rest(t.as, "GET", t.path+"/"+t.ids[i], "").has(taskAt(i).title()).err
}

func (t *restTasks) update(c *connection) error {
	i, notes := edit(c, len(t.ids))
	return c.rest(t.as, "PATCH", t.path+"/"+t.ids[i], `{"notes":"`+notes+`"}`).has(taskAt(i).title()).has(notes).err
}

func (t *restTasks) create(c *connection) error {
	task := taskAt(c.rand.IntN(1e9))
	return c.rest(t.as, "POST", t.path, task.withNotes(notesAt(task.i), t.project)).has(task.title()).err
}

// notesServer is Draftgate with the tasks, which a member calls with an API key.
type notesServer struct {
	restTasks
	server *harness.Server
}

func (b *bench) withNotes(postgres bool, size int, indexes string) *notesServer {
	s := b.emptyServer(postgres)
	s.Admin.Publish(object("bench_project", "Project", titleField, ""), object("bench_task", "Task", taskFields, indexes),
		harness.NewItem("permission", "bench_worker", `{"objects":{"bench_task":{"allowRead":true,"allowCreate":true,"allowEdit":true},"bench_project":{"allowRead":true}}}`))
	progress("filling Draftgate with %d records", size)
	d := &notesServer{restTasks{path: "/api/v1/data/bench_task", as: newWorker(s, "worker")}, s}
	d.project = insert(s.Admin, "bench_project", 1, func(int) string { return `{"title":"Project"}` })[0]
	d.ids = insert(s.Admin, "bench_task", size, func(i int) string { return taskAt(i).withNotes(notesAt(i), d.project) })
	awaitIdle(d.target())
	return d
}

func newWorker(s *harness.Server, name string) credential {
	return credentialOf(s.NewUser(name, "member", "bench_worker").NewKey("data:read", "data:write"))
}

func (d *notesServer) target() target { return targetOf(d.server) }

// queryOf returns a URL's query from names and values in turn.
func queryOf(pairs ...any) string {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return "?" + values.Encode()
}

func (d *notesServer) list(c *connection, l listing) error {
	where := fmt.Sprintf(`{%q:%q,"cost":{"$gte":%d}}`, l.field, l.value, l.from)
	return l.check(c.rest(d.as, "GET", d.path+queryOf("where", where, "orderBy", `["cost"]`, "limit", pageSize), ""), "total")
}

func (d *notesServer) contains(c *connection, w soughtWord) error {
	return c.rest(d.as, "GET", d.path+queryOf("where", `{"notes":{"$icontains":"`+w.text+`"}}`, "limit", pageSize), "").
		is("total", w.contain).mention("notes", w.text, min(pageSize, w.contain)).err
}

func (d *notesServer) search(c *connection, w soughtWord) error {
	return c.rest(d.as, "GET", "/api/v1/search"+queryOf("query", w.text, "objectName", "bench_task", "limit", searchResults), "").
		mention("passage", w.text, min(searchResults, w.beginOf)).err
}

// mention checks that so many values have a key, and that each holds a word, whose first letter may be a capital.
func (a answer) mention(key, word string, want int) answer {
	texts := strings.Split(string(a.body), `"`+key+`":"`)[1:]
	for _, text := range texts {
		text, _, _ = strings.Cut(text, `"`)
		a = a.expect(strings.Contains(text, word) || strings.Contains(text, strings.ToUpper(word[:1])+word[1:]), "%s in each of the %s", word, key)
	}
	return a.expect(len(texts) == want, "%d times %s", want, key)
}
