package bench

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"time"

	"backroom/internal/devtools/workload"
)

// readByCalamine prints the rows of the workbook on its standard input, and the nanoseconds that reading them took.
const readByCalamine = `
import io, sys, time, python_calamine
file = io.BytesIO(sys.stdin.buffer.read())
start = time.perf_counter_ns()
rows = python_calamine.CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).to_python()
print(len(rows) - 1, time.perf_counter_ns() - start)`

// loadWorkbook compares staging a workbook with only reading it.
func loadWorkbook(ctx context.Context, s *suite) ([]result, error) {
	r, day := s.usualChain(), workload.TypicalDay(s.Lines/10)
	file, err := workload.Workbook(r.Sales(day))
	if err != nil {
		return nil, err
	}
	sides := []side{{"Backroom", func(ctx context.Context) (sample, error) {
		return s.onBackroom(ctx, s.cornerShop(), nil, func(srv *server) (sample, error) {
			m, err := s.timed(ctx, day.Lines, func() error {
				path := tablePath("if_tran_data") + "batchload"
				return srv.call(ctx, srv.feeder, http.MethodPost, path, bytes.NewReader(file), nil)
			})
			if err != nil {
				return m, err
			}
			return m, srv.db.checkStaged(ctx, r, day)
		})
	}}}
	hasCalamine := exec.CommandContext(ctx, s.Python, "-c", "import python_calamine").Run() == nil
	if hasCalamine {
		sides = append(sides, s.calamineSide(file, day.Lines))
	}
	m, err := s.alternate(ctx, sides...)
	if err != nil {
		return nil, err
	}
	work := "A workbook of " + grouped(day.Lines) + " rows"
	if !hasCalamine {
		missing := "not measured: " + s.Python + " cannot import python_calamine; install it, or set --python"
		return []result{result{work: work, backroom: duration(m[0].elapsed), baseline: missing}.with(m[0])}, nil
	}
	return []result{noSlower(work, m[0].elapsed, sides[1].name, m[1].elapsed, 2).with(m[0])}, nil
}

func (s *suite) calamineSide(file []byte, rows int) side {
	return side{"python-calamine, reading only", func(ctx context.Context) (m sample, err error) {
		cmd := exec.CommandContext(ctx, s.Python, "-c", readByCalamine)
		cmd.Stdin = bytes.NewReader(file)
		output, err := cmd.CombinedOutput()
		var nanoseconds int64
		if err == nil {
			_, err = fmt.Sscan(string(output), &m.rows, &nanoseconds)
		}
		if err != nil {
			return m, fmt.Errorf("%w: %s", err, output)
		}
		if m.rows != rows {
			return m, wrongTotals("rows read", m.rows, rows)
		}
		m.elapsed = time.Duration(nanoseconds)
		return m, nil
	}}
}
