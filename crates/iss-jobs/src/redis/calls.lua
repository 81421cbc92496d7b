-- Everything but the exchange. The first argument names the call.
local calls = {}

function calls.version()
  local meta = prefix .. ':meta'
  if redis.call('HEXISTS', meta, 'version') == 0 then redis.call('HSET', meta, 'version', text()) end
  return redis.call('HGET', meta, 'version')
end

function calls.submit()
  local queue, delay, retries, backoff = text(), number(), text(), text()
  local ids = {}
  while cursor < #ARGV do
    local id = redis.call('HINCRBY', prefix .. ':meta', 'last_id', 1)
    redis.call('HSET', job_key(id), 'queue', queue, 'payload', text(), 'attempts', 0,
      'retries', retries, 'backoff', backoff, 'submitted', now)
    redis.call('ZADD', prefix .. ':ids', id, id)
    if delay == 0 then enter(id, queue, 'queued', 0) else enter(id, queue, 'scheduled', now + delay) end
    table.insert(ids, id)
  end
  return ids
end

function calls.cancel()
  local id = text()
  local state, queue = state_and_queue(id)
  if state == 'scheduled' or state == 'queued' then move(id, queue, state, 'cancelled', now) end
  if state == 'running' then redis.call('HSET', job_key(id), 'cancelling', 1) end
  return state
end

function calls.retry()
  local id = text()
  local state, queue = state_and_queue(id)
  if state == 'failed' or state == 'cancelled' then
    move(id, queue, state, 'queued', 0)
    redis.call('HDEL', job_key(id), 'failures', 'interruptions', 'cancelling')
  end
  return state
end

function calls.jobs()
  local jobs = {}
  for _, id in ipairs(redis.call('ZRANGEBYSCORE', prefix .. ':ids', text(), '+inf', 'LIMIT', 0, text())) do
    local job = redis.call('HMGET', job_key(id), 'queue', 'state', 'due', 'attempts', 'exit_code', 'error',
      'submitted', 'started', 'payload')
    if job[1] then table.insert(jobs, { id, unpack(job) }) end
  end
  return { now, jobs }
end

function calls.position()
  local id = text()
  local state, queue = state_and_queue(id)
  return state == 'queued' and redis.call('ZRANK', set_key(state, queue), id)
end

function calls.backlog()
  local queue, history = text(), number()
  local function count(state) return redis.call('ZCARD', set_key(state, queue)) end
  local recent, total = redis.call('ZREVRANGE', set_key('succeeded', queue), 0, history - 1), 0
  for _, id in ipairs(recent) do
    local times = redis.call('HMGET', job_key(id), 'due', 'started')
    total = total + (times[2] and times[1] - times[2] or 0)
  end
  return { count('scheduled'), count('queued'), count('running'), #recent > 0 and total / #recent }
end

function calls.log()
  local key, offset = log_key(text(), text()), text()
  return tonumber(offset) < redis.call('STRLEN', key) and redis.call('GETRANGE', key, offset, -1) or ''
end

return calls[text()]()
