package postgres

import (
	"context"
	"database/sql"

	"github.com/weft/weft/store/internal/tables"
)

// moveFormat1Logs moves the rows of format 1, which have no checksums and no
// blobs, into today's tables.
func moveFormat1Logs(ctx context.Context, tx *sql.Tx) error {
	for after := int64(-1); ; {
		batch, err := readOldRows(ctx, tx, after)
		if err != nil {
			return err
		}
		if len(batch) == 0 {
			_, err := tx.ExecContext(ctx, `DROP TABLE old_log; ANALYZE log, blobs`)
			return err
		}
		if err := insertOldRows(ctx, tx, batch); err != nil {
			return err
		}
		after = batch[len(batch)-1].position
	}
}

type oldRow struct {
	owner    string
	position int64
	data     []byte
}

// readOldRows returns the next 1,000 rows, or as many as reach 4 MiB.
func readOldRows(ctx context.Context, tx *sql.Tx, after int64) ([]oldRow, error) {
	rows, err := tx.QueryContext(ctx, `
		SELECT coalesce((SELECT owner FROM threads WHERE number = position >> 28), ''), position, data
		FROM (
			SELECT position, data, sum(length(data)) OVER (ORDER BY position) - length(data) AS before
			FROM (SELECT * FROM old_log WHERE position > $1 ORDER BY position LIMIT 1000) next
		) sized
		WHERE before < 4 << 20 ORDER BY position`, after)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var batch []oldRow
	for rows.Next() {
		var row oldRow
		if err := rows.Scan(&row.owner, &row.position, &row.data); err != nil {
			return nil, err
		}
		batch = append(batch, row)
	}
	return batch, rows.Err()
}

func insertOldRows(ctx context.Context, tx *sql.Tx, batch []oldRow) error {
	var (
		positions, checksums []int64
		blobs, contents      [][]byte
	)
	for _, row := range batch {
		data, blob := tables.Columns(row.owner, row.data)
		if blob != nil {
			_, err := tx.ExecContext(ctx, `
				INSERT INTO blobs (hash, owner, data) SELECT $1, $2, data FROM old_log WHERE position = $3
				ON CONFLICT DO NOTHING`, blob, row.owner, row.position)
			if err != nil {
				return err
			}
		}
		positions = append(positions, row.position)
		checksums = append(checksums, tables.Checksum(row.position, row.data))
		blobs = append(blobs, blob)
		contents = append(contents, data)
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO log (position, checksum, blob, data)
		SELECT position, checksum, blob, coalesce(data, '')
		FROM unnest($1::bigint[], $2::bigint[], $3::bytea[], $4::bytea[]) AS r (position, checksum, blob, data)`,
		positions, checksums, blobs, contents)
	return err
}
