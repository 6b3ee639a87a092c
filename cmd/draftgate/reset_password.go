package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/server/storage"
)

type resetPasswordCommand struct {
	Email         string           `arg:"" help:"The user's email address."`
	PasswordStdin bool             `help:"Read the new password from standard input, instead of printing a random one."`
	Storage       storage.Location `embed:""`
}

func (c *resetPasswordCommand) Run(ctx context.Context) (err error) {
	password := rand.Text()
	report := "The new password is " + password
	if c.PasswordStdin {
		line, err := io.ReadAll(io.LimitReader(os.Stdin, 4<<10))
		if err != nil {
			return err
		}
		password, report = strings.TrimRight(string(line), "\r\n"), "The password is changed."
	}
	db, err := c.Storage.OpenExisting(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	done, err := auth.New(db, catalogs.New(), time.Now, auth.Config{}).ResetPassword(ctx, c.Email, password)
	if err != nil {
		return err
	}
	if done.RemovedPasskeys {
		report += "\nTheir passkeys are removed."
	}
	_, err = fmt.Printf("%s\nThe user is signed out everywhere; their keys and connected apps still work.\n"+
		"With --require-passkey, they add a passkey within 24 hours with the code %s\n", report, done.Code)
	return err
}
