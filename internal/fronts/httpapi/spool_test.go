package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"backroom/internal/fronts/server"
	. "backroom/internal/fronts/server/servertest"
)

// declare offers a load of so many bytes, and sends none. The status is 100 if the server asks for the body.
func declare(s *Server, bytes int64) (status int, conn net.Conn) {
	s.T.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.Origin, "http://"))
	if err != nil {
		s.T.Fatal(err)
	}
	s.T.Cleanup(func() { conn.Close() })
	credentials := &http.Request{Header: http.Header{}}
	credentials.SetBasicAuth(s.ID, s.Secret)
	fmt.Fprintf(conn, "POST /ords/rms/if_tran_data/ HTTP/1.1\r\nHost: shop\r\nAuthorization: %s\r\n"+
		"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n", credentials.Header.Get("Authorization"), bytes)
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		s.T.Fatal(err)
	}
	defer reply.Body.Close()
	return reply.StatusCode, conn
}

func TestAnUploadWithNoRoomIsRefusedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Ingest.SpoolBytes = 16 << 20 })
	expect := func(bytes int64, want int) net.Conn {
		t.Helper()
		status, conn := declare(s, bytes)
		if status != want {
			t.Fatalf("%d bytes got %d, want %d", bytes, status, want)
		}
		return conn
	}
	expect(16<<20, 413)
	first := expect(15<<20, 100)
	expect(5<<20, 429)
	// A workbook always goes to disk, and this one is small enough for the room that is kept.
	s.Post("if_tran_data/batchload", workbookOf(t, 1, "A")).Is(200)

	_ = first.(*net.TCPConn).CloseWrite()
	_, _ = io.ReadAll(first) // the server hangs up once it has ended the request
	expect(15<<20, 100)
}

func TestAnUploadThatWouldFillTheDiskIsRefusedBeforeItIsSent(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Ingest.SpoolBytes, s.Ingest.BodyBytes = 1<<62, 1<<60 })
	if status, _ := declare(s, 1<<60); status != 503 {
		t.Errorf("got %d", status)
	}
}

func workbookOf(t *testing.T, rows int, item string) string {
	book := excelize.NewFile()
	var err error
	values := []any{"store", "tran_date", "item", "quantity", "unit_retail"}
	for row := 1; row <= rows+1 && err == nil; row++ {
		err = book.SetSheetRow("Sheet1", fmt.Sprint("A", row), &values)
		values = []any{1, "2026-03-14", fmt.Sprint(item, row), 1, 5}
	}
	var file strings.Builder
	if err != nil || book.Write(&file) != nil {
		t.Fatal("cannot make a workbook:", err)
	}
	return file.String()
}

func TestEveryTemporaryFileCountsAgainstTheSpoolUntilItsRequestEnds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := Start(t, func(s *server.Settings) { s.Ingest.SpoolBytes, s.Ingest.SpoolDir = 1<<20, dir })
	const header = "store,tran_date,item,quantity,unit_retail\n"
	for name, file := range map[string]string{
		"decoded rows":              header + strings.Repeat("1,2026-03-14,A,1,5\n", 50_001),
		"rows with a date in doubt": header + strings.Repeat("1,03/04/2026,A,1,5\n", 25_000),
		"a workbook's texts":        workbookOf(t, 350, strings.Repeat("x", 30_000)),
		"a body that is set aside":  "PK\x03\x04" + strings.Repeat("x", 1<<20),
	} {
		reply := s.Post("if_tran_data/batchload", file)
		if reply.Status != 413 || !strings.Contains(reply.Body, "--max-spool-bytes") {
			t.Errorf("%s: got %d %s", name, reply.Status, reply.Body)
		}
	}
	s.Expect(`SELECT count(*) FROM if_tran_data`, "0")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	room := s.Backroom.API.Stager.Limits().Spool.Room().Claim()
	if err := room.Promise(15 << 16); err != nil {
		t.Errorf("not all the room came back: %v", err)
	}
}

func TestABodyWhoseFilesTogetherCannotFitIsNotToldToTryAgain(t *testing.T) {
	t.Parallel()
	s := Start(t, func(s *server.Settings) { s.Ingest.SpoolBytes = 12 << 20 })
	file := "store,tran_date,item,quantity,unit_retail\n" + strings.Repeat("1,2026-03-14,A,1,5\n", 450_000)
	s.Post("if_tran_data/batchload", file, "Accept", "application/json").Is(413).Says("--max-spool-bytes")
}
