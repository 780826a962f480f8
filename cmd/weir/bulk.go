package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/text/bounded"
	"github.com/weir-ratelimit/weir/internal/text/terminal"
	"github.com/weir-ratelimit/weir/internal/text/yamldoc"
)

// batchSize is the most items that the API takes in one request.
const batchSize = 1000

// The bounds of --file let one file fill the control store.
const maxFileBytes, maxFileItems = 32 << 20, 200_000

// An item is an argument, or a line of --file.
type item struct{ text, place string }

// addFileFlag returns a function that joins a command's arguments and the lines of --file.
func addFileFlag(cmd *cobra.Command) func(args []string) ([]item, error) {
	path := cmd.Flags().StringP("file", "f", "", "`file` with one more argument on each line, or - for standard input; # starts a comment line")
	return func(args []string) (items []item, err error) {
		for i, arg := range args {
			items = append(items, item{arg, fmt.Sprintf("argument %d", i+1)})
		}
		if *path == "" {
			return items, nil
		}
		var text []byte
		if *path == "-" {
			text, err = bounded.Read(cmd.InOrStdin(), maxFileBytes)
		} else {
			text, err = bounded.ReadFile(*path, maxFileBytes)
		}
		if _, ok := errors.AsType[*bounded.TooLargeError](err); ok {
			return nil, fmt.Errorf("--file: %w; long lists belong in rule files", err)
		}
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		// Bytes that are not UTF-8 do no harm in a comment, and in a value the service objects to them.
		text, _ = yamldoc.Text(text)
		if isBinary(text) {
			return nil, errors.New("--file: this is a spreadsheet or binary file: save it as text, with one item on each line")
		}
		number := 0
		for line := range strings.Lines(string(text)) {
			number++
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
				items = append(items, item{line, fmt.Sprintf("line %d", number)})
			}
			if len(items) > maxFileItems {
				return nil, fmt.Errorf("--file holds more than %d items; long lists belong in rule files", maxFileItems)
			}
		}
		if len(items) == 0 {
			return nil, errors.New("--file holds no items")
		}
		return items, nil
	}
}

// isBinary takes decoded text, as UTF-16 has zero bytes too. An .xlsx or .ods file is a zip archive.
func isBinary(text []byte) bool {
	return bytes.HasPrefix(text, []byte("PK\x03\x04")) || bytes.HasPrefix(text, []byte("%PDF-")) || bytes.IndexByte(text, 0) >= 0
}

// inBatches sends items in order. Each batch is stored whole or not at all, and an error says how far they got.
func inBatches[Item any](items []Item, send func([]Item) error) error {
	done := 0
	for batch := range slices.Chunk(items, batchSize) {
		if err := send(batch); err != nil && done > 0 {
			return fmt.Errorf("the first %d of %d items are done, but the batch after them failed: %w", done, len(items), err)
		} else if err != nil {
			return err
		}
		done += len(batch)
	}
	return nil
}

// removeByID makes the command post the ids that it is given to path. check, if any, sees them first.
func removeByID(r *remote, path, done string, check func([]item) error) *cobra.Command {
	read := addFileFlag(r.cmd)
	return r.withDryRun().change(func(args []string, reason string) error {
		items, err := read(args)
		if err != nil {
			return err
		}
		var ids, places []string
		for _, it := range items {
			ids, places = append(ids, it.text), append(places, it.place)
		}
		if len(ids) == 0 {
			return errors.New("give at least one id, or --file")
		}
		if check != nil {
			if err := check(items); err != nil {
				return err
			}
		}
		return r.remove(path, done, ids, places, reason)
	})
}

func (r *remote) remove(path, done string, ids, places []string, reason string) error {
	total, sent := wire.Removed{}, 0
	err := inBatches(ids, func(batch []string) error {
		answer, err := post[wire.Removed](r, path, wire.RemoveRequest{IDs: batch, Reason: reason, Caution: r.caution})
		if err != nil {
			return r.explainRefusal(err, places[sent:])
		}
		total.Removed, total.DryRun = total.Removed+answer.Removed, answer.DryRun
		joinEffects(&total.Preview, answer.Preview, len(batch))
		sent += len(batch)
		return nil
	})
	if err != nil {
		return err
	}
	return r.printChange(total, total.Preview, nil, func(p *terminal.Page) { p.Linef("%s %d of %d", done, total.Removed, len(ids)) })
}
