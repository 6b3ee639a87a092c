package flow

import "github.com/draftgate/draftgate/internal/model/flowplan"

func init() { define("delete_record", deleteRecords, deleteRest) }

func deleteRecords(g *segment, f *frame, step *flowplan.DeleteRecord) error {
	return changeEach(g, f, &step.Selection)
}

func deleteRest(g *segment, f *frame, step *flowplan.DeleteRecord) error {
	return changeRest(g, f, step.Object)
}
