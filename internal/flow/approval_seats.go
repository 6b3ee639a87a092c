package flow

import (
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// seatApprovers gives a request its seats. It returns the approvers as the flow names them, and whether they can decide.
func seatApprovers(g *segment, f *frame, a *approval.Request, approvers []flowplan.Approver) (named []string, outlook approval.Outlook, err error) {
	if a.Seats, named, err = findSeats(g, f, approvers); err == nil {
		outlook, err = a.Outlook(g.tx())
	}
	return named, outlook, err
}

// findSeats returns the seats of some approvers of the frame's record, and the approvers as the flow names them.
func findSeats(g *segment, f *frame, approvers []flowplan.Approver) (seats []approval.Seat, named []string, err error) {
	current, err := g.followAsSystem(f.object, f.id)
	if err != nil {
		return nil, nil, err
	}
	trigger := f.original
	if trigger == nil {
		trigger = f.record
	}
	defer g.showing(map[string]any{"current": current, "trigger": trigger})()
	for _, approver := range approvers {
		names, err := evalApprover(g, approver, current)
		if err != nil {
			return nil, nil, asFailure(err)
		}
		seated := len(seats)
		for _, name := range approverNames(names) {
			if approver.Position != "" || approver.Positions {
				name = problem.Shorten(name, 200)
				named, seats = append(named, "position:"+name), append(seats, approval.Seat{Position: name, Group: approver.Group})
				continue
			}
			user, err := notify.FindUser(g.tx(), name)
			if err != nil {
				return nil, nil, err
			}
			if named = append(named, name); user != nil {
				seats = append(seats, approval.Seat{UserID: user.ID, Group: approver.Group})
			}
		}
		if len(seats) == seated { // an empty seat keeps its group from counting as met
			seats = append(seats, approval.Seat{Group: approver.Group})
		}
	}
	return seats, named, nil
}

func evalApprover(g *segment, approver flowplan.Approver, current any) (any, error) {
	switch {
	case approver.Position != "":
		return approver.Position, nil
	case approver.Manager:
		id := g.UserID
		if id == "" {
			owner, _ := value.Member(current, metadata.OwnerID)
			id = value.Text(owner)
		}
		user, err := auth.UserByID(g.tx(), id)
		if user == nil {
			return nil, err
		}
		return user.Manager, nil
	case approver.Expression != nil:
		env := g.env
		if approver.Field != "" { // who approves must not depend on what the submitter may read
			env.Follow = g.followAsSystem
		}
		return approver.Expression.Eval(&env)
	case approver.Field != "":
		names, _ := value.Member(current, approver.Field)
		return names, nil
	}
	return g.eval(approver.User)
}

// followAsSystem is like follow, whatever the flow's rights.
func (g *segment) followAsSystem(object, id string) (value.Row, error) {
	record, err := g.system(g.top().call, object).Get(object, id)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	return g.underFlowNames(record), nil
}

// approverNames splits lists and comma-separated text into the names of single approvers.
func approverNames(v any) []string {
	var names []any
	for _, text := range flatten(v) {
		for name := range strings.SplitSeq(text, ",") {
			names = append(names, name)
		}
	}
	return flatten(names)
}
