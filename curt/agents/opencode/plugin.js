// curt's hook for OpenCode 1 and 2. `curt init --agent opencode` writes this file, and replaces it.
import { spawnSync } from "node:child_process"

// One command for calls, and one for the other events.
// With `"onFailure": "block"`, a call that curt cannot judge is denied.
const SETTINGS = {}

const SECONDS = 60 // for one command

// Run the event's command. It is waited for, so that events reach the log in order and none is
// lost when the client exits.
function tell(event, fields) {
  const [handler] = SETTINGS.hooks?.[event === "tool.execute.before" ? event : "event"] ?? []
  if (!handler) return {}
  try {
    const input = JSON.stringify({ opencodeEvent: event, ...fields })
    const limits = { timeout: SECONDS * 1000, killSignal: "SIGKILL", maxBuffer: 2 ** 26 }
    const done = spawnSync("/bin/sh", ["-c", handler.command], { input, cwd: fields.directory, encoding: "utf8", ...limits })
    if (done.status !== 0) throw new Error(done.stderr?.trim() || done.error?.message || `It ended with ${done.status ?? done.signal}.`)
    return { ...JSON.parse(done.stdout.trim() || "{}") }
  } catch (error) {
    return handler.onFailure === "block" ? { deny: `curt could not judge this call, so it is denied. ${error.message}` } : {}
  }
}

// What both versions have in common. `lookUp` gives a session's record, `show` tells the
// person something, and `sendBack` gives the model more to do.
function recorder(version, directory, { lookUp, show, sendBack }) {
  const sessions = new Map() // those that have reached a hook here. Events come for others too

  async function topOf(id) {
    const parent = (await lookUp(id).catch(() => {}))?.parentID
    return parent ? topOf(parent) : id
  }

  async function enter(id) {
    if (!sessions.has(id)) {
      const top = await topOf(id)
      const names = { sessionID: top, subagentID: top === id ? undefined : id, directory, version }
      if (!sessions.has(id)) sessions.set(id, { names, open: [], uses: new Map() })
    }
    return sessions.get(id)
  }

  function send(session, event, fields) {
    const answer = tell(event, { ...session.names, ...fields })
    if (answer.notice) show(answer.notice).catch(() => {})
    return answer
  }

  // Models repeat ids, so each gets the time of its turn. A script's calls all have the script's
  // id, so they are numbered.
  function before(session, id, tool, args, turn) {
    const base = `${id}@${turn?.created ?? Date.now()}`
    if (turn) turn.hasCalls = true
    const uses = session.uses.get(base) ?? 0
    session.uses.set(base, uses + 1)
    const call = { callID: uses ? `${base}.${uses}` : base, tool, agent: turn?.agent }
    const answer = send(session, "tool.execute.before", { ...call, args })
    if (answer.deny) {
      send(session, "tool.execute.after", { ...call, args, state: { status: "error", error: answer.deny } })
      throw new Error(answer.deny)
    }
    if (answer.args) {
      for (const key of Object.keys(args)) delete args[key] // version 1 ignores a new object
      Object.assign(args, answer.args)
    }
    session.open.push({ id, call, args, isInner: uses > 0, warning: answer.warning })
  }

  function find(session, id, tool, args) {
    const alike = session?.open.filter((open) => open.id === id && (!tool || open.call.tool === tool)) ?? []
    return alike.find((open) => JSON.stringify(open.args) === JSON.stringify(args)) ?? alike[0]
  }

  function after(session, open, state) {
    if (!open) return
    session.open.splice(session.open.indexOf(open), 1)
    send(session, "tool.execute.after", { ...open.call, args: open.args, state })
  }

  function prompt(session, messageID, parts) {
    if (parts.some((part) => !part.synthetic)) session.isSentBack = false
    const fileOf = (url) => (url?.startsWith("file:") ? url : undefined) // not a whole pasted image
    const brief = parts.map(({ type, text, synthetic, url, uri }) => ({ type, text, synthetic, url: fileOf(url ?? uri) }))
    send(session, "chat.message", { messageID, parts: brief })
  }

  // No hook can hold back the end of a turn, but a message that arrives now makes it go on.
  function finish(session) {
    const { turn, names, isSentBack } = session
    if (!turn || turn.hasCalls || turn.agent === "compaction") return
    const { deny } = send(session, "session.idle", { text: turn.text, isSentBack })
    session.isSentBack ||= Boolean(deny)
    if (deny) sendBack(names.sessionID, deny, turn).catch(() => {})
  }

  return { sessions, enter, send, prompt, before, find, after, finish }
}

// Version 1.
async function server({ client, directory }) {
  const { sessions, enter, send, prompt, before, find, after, finish } = recorder(1, directory, {
    lookUp: async (id) => (await client.session.get({ path: { id } })).data,
    show: async (message) => client.tui.showToast({ body: { message, variant: "warning" } }),
    // Without the turn's agent, a session that may only plan would go on as one that may edit.
    sendBack: async (id, text, { agent, model }) =>
      client.session.promptAsync({ path: { id }, body: { agent, model, parts: [{ type: "text", text, synthetic: true }] } }),
  })

  function onMessage(session, { id, role, time, agent, providerID, modelID, tokens }) {
    if (role !== "assistant" || (session.turn?.id === id && session.turn.isOver)) return
    if (time.created < session.turn?.created) return
    if (session.turn?.id !== id) session.turn = { id, created: time.created, agent, model: { providerID, modelID } }
    session.turn.isOver = Boolean(time.completed)
    if (time.completed) send(session, "session.step.ended", { created: time.created, model: modelID, tokens })
  }

  function onPart(session, { type, messageID, text, callID, tool, state, reason }) {
    if (type === "text" && messageID === session.turn?.id) session.turn.text = text
    if (type === "tool" && state.status === "error") after(session, find(session, callID, tool), state) // no hook follows
    if (type === "step-finish" && reason === "stop") finish(session)
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      prompt(await enter(sessionID), message.id, parts)
    },
    "tool.execute.before": async ({ sessionID, callID, tool }, { args }) => {
      const session = await enter(sessionID)
      before(session, callID, tool, args, session.turn)
    },
    "tool.execute.after": async ({ sessionID, callID, tool, args }, result) => {
      const session = sessions.get(sessionID)
      const open = find(session, callID, tool, args)
      const { output, content, metadata, isError } = result ?? {}
      after(session, open, { status: isError ? "error" : "completed", output, content, metadata })
      if (open?.warning && content) content.push({ type: "text", text: open.warning })
      else if (open?.warning && result) result.output += `\n\n${open.warning}`
    },
    event: async ({ event: { type, properties } }) => {
      const session = sessions.get(properties?.sessionID)
      if (session && type === "message.updated") onMessage(session, properties.info)
      if (session && type === "message.part.updated") onPart(session, properties.part)
    },
  }
}

// Version 2.
async function setup(context) {
  if (!context.tool?.hook) return // version 1 calls this too
  const { sessions, enter, send, prompt, before, find, after, finish } = recorder(2, context.location.directory, {
    lookUp: async (sessionID) => context.session.get({ sessionID }),
    show: async (message) => console.error(message),
    sendBack: async (sessionID, text) => context.session.synthetic({ sessionID, text }),
  })

  await context.session.hook("prompt", async ({ sessionID, messageID, prompt: { text, files } }) => {
    prompt(await enter(sessionID), messageID, [{ type: "text", text }, ...(files ?? [])])
  })
  await context.tool.hook("execute.before", async ({ sessionID, messageID, id, tool, input }) => {
    const session = await enter(sessionID)
    before(session, id, tool, input, session.turn?.id === messageID ? session.turn : undefined)
  })
  await context.tool.hook("execute.after", async ({ sessionID, id, tool, input, status, result, error }) => {
    const session = sessions.get(sessionID)
    const open = find(session, id, tool, input)
    // Only the event that follows says whether an error was a refusal. A script's calls have none.
    if (status === "error" && !open?.isInner) return
    after(session, open, { status, content: result?.content, metadata: result?.metadata, error: error?.message })
    if (open?.warning && Array.isArray(result?.content)) result.content = [...result.content, { type: "text", text: open.warning }]
  })

  function onEvent(session, type, data) {
    if (type === "session.step.started") session.turn = { id: data.assistantMessageID, created: data.started, agent: data.agent, model: data.model?.id }
    if (type === "session.step.ended") send(session, type, { created: session.turn?.created, model: session.turn?.model, tokens: data.tokens })
    if (type === "session.tool.input.started" && session.turn) session.turn.hasCalls = true
    if (type === "session.step.streamed") finish(session) // at the step's end it would be too late
    if (type === "session.text.ended" && session.turn) session.turn.text = data.text
    if (type === "session.tool.failed") after(session, find(session, data.id), { status: "error", error: data.error })
  }

  const end = new AbortController()
  async function follow() {
    for await (const { type, data } of context.event.subscribe({ signal: end.signal })) {
      if (sessions.has(data?.sessionID)) onEvent(sessions.get(data.sessionID), type, data)
    }
  }
  follow().catch(() => {})
  return () => end.abort()
}

// The user's copy and a project's must not be taken for one plugin.
export default { id: `curt:${import.meta.url}`, server, setup }
