package retail

import (
	"context"
	"slices"

	"backroom/internal/feed"
	"backroom/internal/postgres/pgbin"
	"backroom/internal/promote"
)

// Packs is the feed of the components of packs.
var Packs = &feed.Feed{
	Table: "if_pack_item", Program: "pack_upload", Description: "Packs: the items that each is made of",
	ID: "pack_item_id", State: "status",
	Key: []string{"pack_no", "item"}, Partition: "pack_no", Item: "item",
	Columns: []feed.Column{
		{Name: "pack_no", Type: feed.Item, Required: true, Doc: "An item, which this makes a pack."},
		{Name: "item", Type: feed.Item, Required: true, Doc: "A component."},
		{Name: "pack_qty", Type: feed.Quantity, Required: true, Doc: "In the component's own unit, for one pack."},
	},
}

var (
	packCode      = Packs.MustIndex("pack_no")
	packComponent = Packs.MustIndex("item")

	packRules = append(inRange(Packs), aboveZero(Packs, "pack_qty"))

	packNotFound = promote.Reason{Code: "PACK_NOT_FOUND", Message: "The pack is not in item_master"}
	invalidPack  = promote.Reason{Code: "INVALID_PACK", Message: "A pack cannot hold a pack, and neither it nor a component can be a barcode"}
)

var packUpload = &promote.Program{
	Feed: Packs,
	// Of two rows that would nest packs, the earlier must win, whatever their threads.
	Independent: `NOT EXISTS (SELECT FROM ` + Packs.Waiting() + ` outer_pack WHERE outer_pack.item = w.pack_no)
	          AND NOT EXISTS (SELECT FROM ` + Packs.Waiting() + ` inner_pack WHERE inner_pack.pack_no = w.item)`,
	NewJudge: (&promote.Upsert{Feed: Packs, Table: "rms.packitem", Kept: []string{"pack_qty"}, Begin: checkPacks}).NewJudge,
}

// packRole is what the pack rules know of an item.
type packRole struct{ exists, isBarcode, isPack, isComponent bool }

func checkPacks(ctx context.Context, chunk *promote.Chunk) (promote.Checks, error) {
	roles := map[string]*packRole{}
	var inOrder []*packRole
	var keys promote.Columns
	codes := keys.Column("item", pgbin.TextType)
	for _, row := range chunk.Rows {
		for _, code := range [][]byte{row.Cells[packCode], row.Cells[packComponent]} {
			if roles[string(code)] == nil {
				inOrder = append(inOrder, &packRole{})
				roles[string(code)] = inOrder[len(inOrder)-1]
				codes.Add(code)
			}
		}
	}
	selected := []string{
		"item_parent", "(SELECT 1 FROM rms.packitem p WHERE p.pack_no = t.item LIMIT 1)", "(SELECT 1 FROM rms.packitem p WHERE p.item = t.item LIMIT 1)",
	}
	err := promote.Lookup(ctx, chunk.Tx, "rms.item_master", keys, selected, func(n int, _ promote.Version, cells [][]byte) {
		*inOrder[n] = packRole{exists: true, isBarcode: cells[0] != nil, isPack: cells[1] != nil, isComponent: cells[2] != nil}
	})

	unknown := func(code []byte) bool { return !roles[string(code)].exists }
	of := func(c *promote.Change) (pack, component *packRole) {
		return roles[string(c.After[packCode])], roles[string(c.After[packComponent])]
	}
	return promote.Checks{
		Rules: slices.Concat(
			[]masterRule{columnRule(Packs, "pack_no", packNotFound, "", unknown), columnRule(Packs, "item", itemNotFound, "", unknown)},
			packRules,
			[]masterRule{{
				Reason: invalidPack,
				Broken: func(c *promote.Change) bool {
					pack, component := of(c)
					return pack == component || pack.isBarcode || pack.isComponent || component.isBarcode || component.isPack
				},
				Detail: func(c *promote.Change) string { return promote.Values(Packs, c.After, packCode, packComponent) },
			}}),
		Accepted: func(c *promote.Change) {
			pack, component := of(c)
			pack.isPack, component.isComponent = true, true
		},
	}, err
}
