{
  op: {try_started: "open", verdict: "label", try_closed: "seal"}[.event // ""],
  attempt: .job.id, generation: .job.try, time: .ts,
  label: .answer, auths: .approvals,
  result: (if .stored == null then null elif .stored then "accept" else "reject" end)
}
