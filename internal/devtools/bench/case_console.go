package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"
)

// consolePages runs a night in which every line is rejected, and reads each page as a signed-in browser does.
func consolePages(ctx context.Context, s *suite) (results []result, err error) {
	r, day := s.usualChain(), s.usualDay()
	day.Lines, day.FaultShare = s.Lines/2, 1
	_, err = s.onBackroom(ctx, r, nil, func(srv *server) (m sample, err error) {
		if err := srv.db.QueryRow(ctx, `SELECT vdate FROM rms.period`).Scan(&day.Date); err != nil {
			return m, err
		}
		if err := srv.postSales(ctx, r, day); err != nil {
			return m, err
		}
		if err := srv.call(ctx, srv.admin, http.MethodPost, apiRoot+"nights/?wait=true", strings.NewReader("{}"), nil); err != nil {
			return m, err
		}
		var rejected, batch, load, row int64
		var item string
		err = srv.db.QueryRow(ctx, `
			SELECT count(*), max(error_batch_id), max(load_id), max(tran_data_id), (SELECT min(item) FROM rms.item_loc WHERE loc = 1001)
			  FROM rms.if_tran_data WHERE status = 'R'`).Scan(&rejected, &batch, &load, &row, &item)
		if err != nil {
			return m, err
		} else if rejected != int64(day.Lines) {
			return m, wrongTotals("rejections", rejected, day.Lines)
		}
		browser, err := srv.signIn()
		if err != nil {
			return m, err
		}
		if err := s.cluster.settle(ctx); err != nil {
			return m, err
		}
		const sales = "/rejections/if_tran_data"
		for _, page := range [][3]string{
			{"Tonight", "/", grouped(day.Lines) + " rejected"},
			{"the batch that rejected them", fmt.Sprint("/batches/", batch), "Work on them"},
			{"stores", "/stores?date=" + day.Date.Format(time.DateOnly), "Store 1001"},
			{"rejections by reason", "/rejections", grouped(day.Lines) + " rows"},
			{"one reason's rows", sales + "?code=ITEM_NOT_FOUND", "Next page"},
			{"rows of one store", sales + "?store=1001", "Next page"},
			{"rows of an item that has none", sales + "?item=none", "No rejected row"},
			{"one row", fmt.Sprint(sales, "/rows/", row), "Save and retry"},
			{"asking to discard a reason", sales + "/discard?code=ITEM_NOT_FOUND", "never be posted"},
			{"asking to retry all", sales + "/retry", "Retry " + grouped(day.Lines)},
			{"loads", "/loads", "if_tran_data"},
			{"one load", fmt.Sprint("/loads/", load), "Rejected rows"},
			{"an item at a store", "/lookup?store=1001&item=" + item, "Stock on hand"},
		} {
			times, err := drive(ctx, 1, 0, reportCalls, func(context.Context, int, int) error {
				return readPage(browser, "http://"+srv.address+page[1], page[2])
			})
			if err != nil {
				return m, err
			}
			work := fmt.Sprintf("The console with %s rejections: %s, median", grouped(day.Lines), page[0])
			results = append(results, within(work, median(times), 200*time.Millisecond).with(sample{p99: p99(times)}))
		}
		return m, nil
	})
	return results, err
}

// signIn makes the installation's first account.
func (srv *server) signIn() (*http.Client, error) {
	jar, _ := cookiejar.New(nil) // never fails
	browser, password := &http.Client{Jar: jar}, rand.Text()
	form := url.Values{"secret": {srv.admin.Secret}, "name": {"bench"}, "password": {password}, "again": {password}}
	reply, err := browser.PostForm("http://"+srv.address+"/signin/first", form)
	if err != nil {
		return nil, err
	}
	return browser, readReply(reply, nil)
}

func readPage(browser *http.Client, address, says string) error {
	reply, err := browser.Get(address)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	if err == nil && (reply.StatusCode != http.StatusOK || !strings.Contains(string(page), says)) {
		return fmt.Errorf("%s answers %s, and should say %q", address, reply.Status, says)
	}
	return err
}
