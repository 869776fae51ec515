//go:build all

package upgrade_test

var upsertCases = []upgradeCase{
	{
		name: "a user feed keeps newer values, and gains a way to empty a column",
		posted: func(s *shop) {
			s.Exec(`CREATE TABLE public.member ("No" int PRIMARY KEY, age int, email text, clear_columns text)`)
			s.shell.Run(0, "feed", "add", "public.member")
			await(s.t, "the server to offer if_member", func() bool { return s.Get("if_member/").Status == 200 })
			s.stage("if_member", "no,age,email", "1,old,a@example.com", "2,20,")
			s.Promote("if_member", "member_upload", `[{"no":1,"age":40}]`)
		},
		after: func(s *shop) {
			s.mend("if_member", `{"error_code":"UNREADABLE"}`, `{"age":30}`)
			s.expect(`SELECT age, email FROM member WHERE "No" = 1`, "40|a@example.com")
			s.Promote("if_member", "member_upload", `[{"no":1,"clear_columns":"its own","clear_columns_":"email"}]`)
			s.expect(`SELECT email, clear_columns FROM member WHERE "No" = 1`, "|its own")
		},
	},
}
