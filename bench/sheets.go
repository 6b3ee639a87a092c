package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

type sheetsCommand struct {
	Postgres bool  `help:"Keep the store in the PostgreSQL database of TEST_DATABASE_URL."`
	Sizes    []int `default:"100000,1000000" help:"How many rows a file has."`
}

const (
	suppliers      = 1000
	purchaseNames  = `["code","name","email","city","supplier","state","quantity","price","ordered","received","urgent","note"]`
	purchaseFields = `"code":{"type":"text","unique":true},"name":{"type":"text"},"email":{"type":"email"},"city":{"type":"text"},
		"supplier":{"type":"lookup","reference":"supplier"},"state":{"type":"select","options":[{"value":"open","label":"Open"},{"value":"paid","label":"Paid in full"}]},
		"quantity":{"type":"number"},"price":{"type":"currency","scale":2},"ordered":{"type":"date"},"received":{"type":"datetime"},"urgent":{"type":"boolean"},"note":{"type":"textarea"}`
)

var purchaseHeader = []string{"Code", "Name", "Email", "City", "Supplier", "State", "Quantity", "Price", "Ordered", "Received", "Urgent", "Note"}

func purchaseRow(i int) []sheet.Cell {
	at := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * time.Minute)
	return []sheet.Cell{
		{Text: fmt.Sprintf("P-%07d", i)}, {Text: fmt.Sprint("Purchase ", i)}, {Text: fmt.Sprintf("buyer%d@example.com", i)}, {Text: regions[i%len(regions)]},
		{Text: fmt.Sprint("Supplier ", i%suppliers)}, {Text: []string{"Open", "Paid in full"}[i%2]},
		{Kind: sheet.Number, Text: strconv.Itoa(i % 10)}, {Kind: sheet.Number, Text: fmt.Sprintf("%d.%02d", i%5000, i%100)},
		{Kind: sheet.Date, Text: at.Format(sheet.DateLayout)}, {Kind: sheet.DateTime, Text: at.Format(sheet.DateTimeLayout)},
		{Kind: sheet.Bool, Text: strconv.FormatBool(i%3 == 0)}, {Text: "Deliver, then " + remarkWords[i%len(remarkWords)]},
	}
}

// purchases writes a file of 12 columns, and returns the sum of its quantities.
func (b *bench) purchases(format sheet.Format, rows int) (path string, quantity int) {
	path = filepath.Join(b.TempDir(), "purchases."+string(format))
	file, err := os.Create(path)
	b.check(err)
	b.check(errors.Join(sheet.Write(file, format, "Purchases", purchaseHeader, func(write func([]sheet.Cell) error) (err error) {
		for i := 0; i < rows && err == nil; i++ {
			quantity, err = quantity+i%10, write(purchaseRow(i))
		}
		return err
	}), file.Close()))
	return path, quantity
}

func (cmd *sheetsCommand) run(b *bench) {
	printHeader("12 columns", "Upload and draft, ms", "Apply, ms", "Both, ms", "Server's CPU, ms", "Peak memory, MB", "Export, ms", "Its CPU, ms", "Its peak memory, MB")
	for _, size := range cmd.Sizes {
		for _, format := range []sheet.Format{sheet.CSV, sheet.XLSX} {
			if name := fmt.Sprintf("%d rows of %s", size/b.Shrink, format); b.wants(name) {
				cmd.measure(b, name, format, size/b.Shrink)
			}
		}
	}
}

var reviewedChange = regexp.MustCompile(`/data-changes/\w+`)

func (cmd *sheetsCommand) measure(b *bench, name string, format sheet.Format, rows int) {
	path, quantity := b.purchases(format, rows)
	s := &harness.Server{Data: filepath.Join(b.TempDir(), "data"), Flags: []string{"--max-file-size", "1GiB"}}
	if cmd.Postgres {
		s.DatabaseURL = storetest.NewDatabase(b)
	}
	b.startServer(s)
	defer s.Stop()
	s.Admin.Publish(object("supplier", "Supplier", `"name":{"type":"text"}`, ""), object("purchase", "Purchase", purchaseFields, ""))
	insert(s.Admin, "supplier", suppliers, func(i int) string { return fmt.Sprintf(`{"name":"Supplier %d"}`, i) })
	agent := s.Admin.NewKey()

	peak := watchMemory(s)
	cpuBefore := cpuTime(s.PID())
	var route string
	drafting := timed(func() {
		stdout, stderr, exitCode := harness.CLI(b, "load", path, "--object", "purchase", "--match-on", "code", "--url", s.URL, "--key", agent.Key)
		if route = "/api/v1" + reviewedChange.FindString(stdout); exitCode != 0 {
			b.Fatalf("%s: %.2000s%.2000s", name, stdout, stderr)
		}
	})
	applying := timed(func() {
		change := s.Admin.Must("POST", route+"/apply", `{"revision":`+s.Admin.Must("GET", route, nil).Get("revision").Raw+`}`)
		for ; change.Get("status").Str == "running"; change = s.Admin.Must("GET", route, nil) {
			time.Sleep(10 * probeEvery)
		}
	})
	cpu := cpuTime(s.PID()) - cpuBefore
	most := peak()
	stored := agent.MustTool("aggregate_records", `{"objectName":"purchase","aggregations":[{"function":"count","alias":"n"},{"function":"sum","field":"quantity","alias":"quantity"}]}`)
	if got := stored.Get("rows.0.[n,quantity]").Raw; got != fmt.Sprintf("[%d,%d]", rows, quantity) {
		b.Fatalf("%s: the count and the sum are %s", name, got)
	}

	s.Restart() // so that the import's memory does not count
	peak, cpuBefore = watchMemory(s), cpuTime(s.PID())
	exported, err := os.Create(path)
	b.check(err)
	exporting := timed(func() {
		response, err := http.Get(agent.MustTool("export_records", fmt.Sprintf(`{"objectName":"purchase","format":%q,"fields":%s}`, format, purchaseNames)).Get("url").Str)
		b.check(err)
		_, err = io.Copy(exported, response.Body)
		b.check(errors.Join(err, response.Body.Close()))
	})
	exportCPU, exportMost := cpuTime(s.PID())-cpuBefore, peak()
	if gotRows, got := b.quantityIn(exported); gotRows != rows || got != quantity {
		b.Fatalf("%s: the export has %d rows, whose sum is %d", name, gotRows, got)
	}
	printRow(name, drafting, applying, drafting+applying, cpu, most.own, exporting, exportCPU, exportMost.own)
}

// quantityIn counts the rows of a file of purchases and adds their quantities. It closes the file.
func (b *bench) quantityIn(file *os.File) (rows, quantity int) {
	opened, err := sheet.Open(file, sheet.Options{})
	b.check(err)
	table, err := opened.Table(1, nil)
	b.check(err)
	for row, err := range table.Rows() {
		b.check(err)
		n, err := strconv.Atoi(row.Cell(slices.Index(purchaseHeader, "Quantity")).Text)
		b.check(err)
		rows, quantity = rows+1, quantity+n
	}
	b.check(errors.Join(opened.Close(), file.Close()))
	return rows, quantity
}

// watchMemory samples a server's memory until the function that it returns is called, which gives the most.
func watchMemory(s *harness.Server) func() memory {
	ended, peak := make(chan struct{}), make(chan memory)
	go func() {
		var most memory
		for {
			most = most.max(memoryOf(s.PID()))
			select {
			case <-ended:
				peak <- most
				return
			case <-time.After(10 * probeEvery):
			}
		}
	}()
	return func() memory {
		close(ended)
		return <-peak
	}
}
