-- For wrk: each connection posts a job, then rests, so that the rate follows their number.
wrk.method = "POST"

function delay()
  return 25
end
