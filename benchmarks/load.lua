-- wrk's side of load.py. Arguments: a file with the body, and maybe one with the right replies.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  wrk.method = "POST"
  wrk.body = io.open(arguments[1], "rb"):read("*a")
  wrong, distinct = 0, 0
  -- wrk reads replies only if `response` is defined, which costs it time.
  if arguments[2] then
    local seen = {}
    for reply in io.lines(arguments[2]) do
      seen[reply] = false
    end
    function response(status, headers, body)
      if seen[body] == false then
        seen[body], distinct = true, distinct + 1
      elseif seen[body] == nil and status < 400 then
        wrong = wrong + 1
      end
    end
  end
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"requests": %d, "seconds": %f, "p50_ms": %f, "p99_ms": %f, '
      .. '"errors": %d, "wrong": %d, "distinct": %d}\n',
    summary.requests, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    threads[1]:get("wrong"), threads[1]:get("distinct")
  ))
end
