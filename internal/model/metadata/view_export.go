package metadata

import (
	"slices"

	"github.com/tidwall/gjson"
)

// Exports reports whether a list offers its records in a format. Its exportOptions are
// an array of formats, or an object that has one under formats. Without that array it offers all.
func (d *ListDisplay) Exports(format string) bool {
	formats := gjson.ParseBytes(d.ExportOptions)
	if formats.IsObject() {
		formats = formats.Get("formats")
	}
	if !formats.IsArray() {
		return formats.Type != gjson.False
	}
	return slices.ContainsFunc(formats.Array(), func(offered gjson.Result) bool { return offered.Str == format })
}

// EditsInPlace reports whether a list's cells can be edited. Either of two keys switches that off.
func (d *ListDisplay) EditsInPlace() bool {
	editInline := gjson.GetBytes(d.UserActions, "editInline")
	return d.InlineEdit.On() && (editInline.Bool() || !editInline.Exists())
}
