// Command example posts a till's sales, runs the batch that promotes them and prints what was rejected.
//
// It reads BACKROOM_URL, BACKROOM_CLIENT_ID and BACKROOM_CLIENT_SECRET. The client must be an operator or admin.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	backroom "backroom/api/go"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	client, err := backroom.NewClientWithResponses(cmp.Or(os.Getenv("BACKROOM_URL"), "http://127.0.0.1:8080"),
		backroom.WithBasicAuth(os.Getenv("BACKROOM_CLIENT_ID"), os.Getenv("BACKROOM_CLIENT_SECRET")))
	if err != nil {
		return err
	}

	// The key names this upload, so sending it again, as after a timeout, posts nothing twice.
	staged, err := client.BulkStageIfTranDataWithResponse(ctx,
		&backroom.BulkStageIfTranDataParams{IdempotencyKey: new("go-example-store-1-2026-03-14")},
		backroom.IfTranDataBulk{Items: []backroom.IfTranDataInput{
			{Store: 1, TranDate: "2026-03-14", Item: "A", Quantity: "2", UnitRetail: "19.99"},
			{Store: 1, TranDate: "2026-03-14", Item: "NO-SUCH-ITEM", Quantity: "1", UnitRetail: "5"},
		}})
	if err != nil {
		return err
	} else if staged.JSON201 == nil {
		return fmt.Errorf("post sales: %s: %s", staged.Status(), staged.Body)
	}
	receipt := staged.JSON201
	fmt.Printf("load %d: %d staged, %d refused\n", receipt.LoadID, receipt.RowsStaged, receipt.RowsRefused)

	ran, err := client.TriggerBatchWithResponse(ctx, &backroom.TriggerBatchParams{Wait: new(true)}, backroom.BatchTrigger{Program: "saposupld"})
	if err != nil {
		return err
	} else if ran.JSON200 == nil || ran.JSON200.Status != "completed" {
		return fmt.Errorf("run saposupld: %s: %s", ran.Status(), ran.Body)
	}
	fmt.Printf("batch %d: %d promoted, %d rejected\n", ran.JSON200.BatchID, ran.JSON200.RowsPromoted, ran.JSON200.RowsRejected)

	query := &backroom.ListRejectionsParams{Q: new(fmt.Sprintf(`{"load_id":%d}`, receipt.LoadID)), Cursor: new("start")}
	for query.Cursor != nil {
		page, err := client.ListRejectionsWithResponse(ctx, query)
		if err != nil {
			return err
		} else if page.JSON200 == nil {
			return fmt.Errorf("read rejections: %s: %s", page.Status(), page.Body)
		}
		for _, rejection := range page.JSON200.Items {
			fmt.Printf("rejected %s: %s\n", text(rejection.ErrorCode), text(rejection.ErrorDetail))
		}
		query.Cursor = page.JSON200.NextCursor
	}
	return nil
}

func text(nullable *string) string { return *cmp.Or(nullable, new("")) }
