package control

import (
	"context"
	"strconv"
)

// recordArguments are those of the script's operation record.
func recordArguments(w recordWrite) []any { return []any{w.record, MaxRecords, w.id, w.whole, w.room} }

func (r *redisBackend) appendRecord(ctx context.Context, w recordWrite) error {
	return r.runDurably(ctx, append([]any{"record"}, recordArguments(w)...)...)
}

func (r *redisBackend) records(ctx context.Context, offset, limit int) ([][]byte, error) {
	reply, err := r.run(ctx, "records", offset, offset+limit-1)
	records := make([][]byte, len(reply))
	for i, text := range reply {
		records[i] = []byte(text)
	}
	return records, err
}

func (r *redisBackend) countRecords(ctx context.Context) (int, error) {
	reply, err := r.run(ctx, "count_records", MaxRecords)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(reply[0])
}

func (r *redisBackend) wholeRecords(ctx context.Context, ids []string) (map[string][]byte, error) {
	args := []any{"whole_records"}
	for _, id := range ids {
		args = append(args, id)
	}
	reply, err := r.run(ctx, args...)
	return byName(reply), err
}
