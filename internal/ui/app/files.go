package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// fileBuilder shows the values of file fields, and makes their inputs.
type fileBuilder struct{ *pageRequest }

// upload is what a piece knows of an uploaded file.
type upload struct {
	id, mediaType string
	// Size is in words. Thumbnail is an address, and Player is video or audio.
	Size, Thumbnail, Player string
	// Brief is set in a list.
	Brief bool
}

func formatFile(p *piece, file any, brief bool) {
	text := func(member string) string {
		v, _ := value.Member(file, member)
		return value.Text(v)
	}
	_, isMap := file.(map[string]any)
	switch id := metadata.UploadID(file); {
	case isMap && id != "":
		size, _ := value.Member(file, "size")
		bytes, _ := value.Decimal(size)
		p.Text, p.Upload = text("name"), &upload{id: id, mediaType: text("mimeType"), Size: metadata.SizeText(bytes.IntPart()), Brief: brief}
	case isMap:
		p.Text = cmp.Or(text("name"), text("url"))
		p.link(text("url"))
	case strings.Contains(p.Text, "/"): // otherwise it is another system's id
		p.link(p.Text)
	}
}

// linked gives the uploads of a cell their addresses. It is for the values that a record has now, since only
// those can be fetched.
func (v fileBuilder) linked(pieces cell) cell {
	for _, p := range pieces {
		if p.Upload == nil {
			continue
		}
		p.URL = v.FileLink(p.Upload.id, v.approvalID)
		if family, _, _ := strings.Cut(p.Upload.mediaType, "/"); !p.Upload.Brief && (family == "video" || family == "audio") {
			p.Upload.Player = family
		} else if files.HasThumbnail(p.Upload.mediaType) {
			p.Upload.Thumbnail = p.URL + "?thumbnail=true"
		}
	}
	return pieces
}

// fileTexts returns the ids and links that a file field's inputs hold, one for each file. Of several for a single
// field the last counts, which is the one that was just chosen.
func fileTexts(f *metadata.Field, texts []string) []string {
	if f.IsList() {
		texts = strings.Split(lineBreaks.Replace(strings.Join(texts, "\n")), "\n")
	}
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.TrimSpace(text) == "" })
	if !f.IsList() && len(texts) > 1 {
		return texts[len(texts)-1:]
	}
	return texts
}

// offer makes in take files. Its texts become the links alone.
func (v fileBuilder) offer(in *input, f *metadata.Field) error {
	chooser := v.EmptyFileInput(inputPrefix + in.Name)
	chooser.Multiple, chooser.Accept = f.IsList(), acceptAttribute(f)
	if f.MaxSize != nil {
		chooser.MaxSize = min(chooser.MaxSize, files.Size(*f.MaxSize))
	}
	var links []string
	for _, text := range fileTexts(f, in.Texts) {
		if !metadata.IsUploadID(text) {
			links = append(links, text)
			continue
		}
		kept := page.KeptFile{Value: text, Name: "A file that you may not see"}
		file, err := v.data.AdmitUploads(&metadata.Field{Type: "file"}, text)
		if err != nil && !isRefusal(err) {
			return err
		}
		if name, ok := value.Member(file, "name"); ok {
			size, _ := value.Member(file, "size")
			bytes, _ := value.Decimal(size)
			kept.Name, kept.Size = value.Text(name), files.Size(bytes.IntPart())
		}
		chooser.Kept = append(chooser.Kept, kept)
	}
	in.Control, in.Files, in.Texts = "file", chooser, []string{strings.Join(links, "\n")}
	return nil
}

func acceptAttribute(f *metadata.Field) string {
	patterns := slices.Clone(f.Accepted())
	for i, pattern := range patterns {
		if !strings.Contains(pattern, "/") {
			patterns[i] = "." + strings.TrimLeft(pattern, "*.")
		}
	}
	return strings.Join(patterns, ",")
}

// refusedFiles returns why files of the posted form were not stored, by the names of their fields.
func refusedFiles(r *page.Request) (problems problem.List) {
	if err := r.RefusedFiles(); err != nil {
		for _, p := range problem.Public(r.Context(), err).Problems {
			p.Path = problem.Path(strings.TrimPrefix(string(p.Path), inputPrefix))
			problems = append(problems, p)
		}
	}
	return problems
}
