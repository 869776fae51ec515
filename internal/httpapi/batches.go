package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"backroom/internal/batch"
	"backroom/internal/problem"
	"backroom/internal/report"
)

func (a *API) triggerBatch(c *call) error {
	return a.operate(c, func(ctx context.Context) (int64, error) {
		key, err := c.idempotencyKey()
		if err != nil {
			return 0, err
		}
		body, err := c.smallBody(a.Stager.Limits().RowBytes)
		if err != nil {
			return 0, err
		}
		var trigger batch.Trigger
		if err := json.Unmarshal(body, &trigger, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
			return 0, badTrigger(err)
		}
		return a.Engine.Submit(ctx, trigger, batch.Sender{Client: c.client.ID, Key: key, Target: c.params.without().Encode()})
	})
}

func badTrigger(err error) error {
	const example = `the body must be like {"program":"saposupld","threads":8}`
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		member, cause := semantic.JSONPointer.LastToken(), "has the wrong type"
		if errors.Is(err, json.ErrUnknownName) {
			cause = "is not known"
		}
		return problem.New(problem.BadRequest, "%s, but its member %s %s", example, problem.Quote(member), cause).At(0, member)
	}
	return problem.New(problem.BadRequest, example+", but it is not a JSON object")
}

func (a *API) restartBatch(c *call) error { return a.operateOn(c, a.Engine.Restart) }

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
		if _, err := a.Engine.Wait(ctx, id, nil); err != nil {
			c.Header().Set("Location", a.baseURL(c)+"/batches/"+key)
			return cmp.Or(context.Cause(ctx), err)
		}
		status = http.StatusOK
	}
	return a.readRow(c, status, a.Catalog.Named("batches"), report.Query{Client: c.client, Key: []string{key}})
}
