package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"backroom/internal/batch"
	"backroom/internal/problem"
	"backroom/internal/report"
)

// @ID triggerBatch
// @Summary Run a program, after any earlier batch of it
// @Tags batches
// @Security Basic
// @Security OAuth2
// @Accept json
// @Param trigger body batch.Trigger true "What to run."
// @Param wait query bool false "Reply when the batch has ended. Hanging up cancels nothing."
// @Param Idempotency-Key header string false "Makes a retry safe: the same key and request get the first batch again."
// @Success 200 {object} BatchRow "With wait: it has ended, at any final status."
// @Success 202 {object} BatchRow "It is queued."
// @Header 200,202 {string} Location "The batch's URL."
// @Header 200,202 {string} Content-Location "The same."
// @Header 200,202 {string} ETag "For If-None-Match."
// @Router /ords/rms/batches/ [post]
func (a *API) triggerBatch(c *call) error {
	return a.operate(c, func(ctx context.Context) (int64, error) {
		key, err := c.idempotencyKey()
		if err != nil {
			return 0, err
		}
		var trigger batch.Trigger
		if err := a.decode(c, &trigger, `{"program":"saposupld","threads":8}`); err != nil {
			return 0, err
		}
		return a.Engine.Submit(ctx, trigger, batch.Sender{Client: c.client.ID, Key: key, Target: c.params.without().Encode()})
	})
}

// @ID restartBatch
// @Summary Resume a failed or cancelled batch from its bookmarks; any other is 409
// @Tags batches
// @Security Basic
// @Security OAuth2
// @Param id path int true "The batch_id." Format(int64)
// @Param wait query bool false "Reply when the batch has ended. Hanging up cancels nothing."
// @Success 200 {object} BatchRow "With wait: it has ended, at any final status."
// @Success 202 {object} BatchRow "It is queued."
// @Header 200,202 {string} Location "The batch's URL."
// @Header 200,202 {string} Content-Location "The same."
// @Header 200,202 {string} ETag "For If-None-Match."
// @Router /ords/rms/batches/{id}/restart [post]
func (a *API) restartBatch(c *call) error { return a.operateOn(c, a.Engine.Restart) }

// @ID cancelBatch
// @Summary Stop a queued or running batch; any other is 409
// @Tags batches
// @Security Basic
// @Security OAuth2
// @Param id path int true "The batch_id." Format(int64)
// @Success 200 {object} BatchRow "It has stopped. Its committed chunks stay."
// @Header 200 {string} Location "The batch's URL."
// @Header 200 {string} Content-Location "The same."
// @Header 200 {string} ETag "For If-None-Match."
// @Router /ords/rms/batches/{id}/cancel [post]
func (a *API) cancelBatch(c *call) error {
	c.params = params{"wait": {"true"}} // it has stopped by the time Cancel returns
	return a.operateOn(c, a.Engine.Cancel)
}

func (a *API) operateOn(c *call, operation func(context.Context, int64) error) error {
	return a.operate(c, func(ctx context.Context) (int64, error) {
		id, err := strconv.ParseInt(c.segment(1), 10, 64)
		if err != nil {
			return 0, problem.New(problem.NotFound, "%s is not a batch id", problem.Quote(c.segment(1)))
		}
		return id, operation(ctx, id)
	})
}

// operate does something to a batch and replies with it: at once, or with wait=true when it has ended.
func (a *API) operate(c *call, operation func(context.Context) (int64, error)) error {
	if err := c.client.MayOperate(); err != nil {
		return err
	}
	wait, err := c.params.flag("wait", false)
	if err != nil {
		return err
	}
	// Hanging up cancels nothing, not even this.
	id, err := operation(context.WithoutCancel(c.context()))
	if err != nil {
		return err
	}
	key := strconv.FormatInt(id, 10)
	status := http.StatusAccepted
	if wait {
		ctx, stop := context.WithCancelCause(c.context())
		defer stop(nil)
		defer context.AfterFunc(a.Stopping, func() {
			stop(problem.New(problem.Unavailable, "this instance is shutting down; batch %d goes on, so follow it at batches/%[1]d", id))
		})()
		if _, err := a.Engine.Wait(ctx, id); err != nil {
			c.Header().Set("Location", a.baseURL(c)+"/batches/"+key)
			return cmp.Or(context.Cause(ctx), err)
		}
		status = http.StatusOK
	}
	return a.readRow(c, status, a.Catalog.Named("batches"), report.Query{Client: c.client, Key: []string{key}})
}
