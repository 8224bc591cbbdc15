/**
 * Serves a fence gate to `fencesim check --gate`. Copy this one file next to your gate.
 *
 * Another request can get in at each of your awaits that gives way to the event loop, and wherever a
 * call says `await pause()`. A call throws a Failed to give up.
 *
 * Import this module first, so that your others see only the clock that fencesim moves.
 *
 * You need only the first section below. The others are, in order:
 *
 *   your own code, dumps, module state      what the gate holds, and how a reset puts it back
 *   what a step reads, calls, event loop    where a call pauses, and what it is known by
 *   the clock, timers, other clocks         what is replaced, so that fencesim moves it
 *   a gate's own terms, the server          the protocol
 */
import { ok } from "node:assert";
import { AsyncLocalStorage } from "node:async_hooks";
import processes from "node:child_process";
import { Console } from "node:console";
import { createHash } from "node:crypto";
import { EventEmitter } from "node:events";
import { readSync, writeFileSync } from "node:fs";
import { Session } from "node:inspector";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";
import os from "node:os";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import timers from "node:timers";
import timerPromises from "node:timers/promises";
import { inspect, promisify, types } from "node:util";
import { Script } from "node:vm";
import threads from "node:worker_threads";

// ---- What a gate uses ----

/**
 * Each method may be async. Without dump(), the dump is the gate's fields, private ones and closures
 * included, and whatever has changed in your own modules, which are those outside node_modules.
 * @typedef {object} Gate
 * @property {(attempt: string, generation: number, hash: string) => unknown} open
 * @property {(attempt: string, generation: number, hash: string, label: string) => string | Promise<string>} label
 *   returns "accept", "duplicate" or "reject"
 * @property {(attempt: string, generation: number) => number | Promise<number>} seal returns the number of auths
 * @property {(attempt: string, generation: number) => object} read returns {status, auths}
 * @property {() => unknown} [restart]
 * @property {() => unknown} [background]
 * @property {() => unknown} [dump]
 * @property {() => unknown} [invariant] throws unless all is as it must be after every step
 * @property {() => unknown} [atRest] throws unless all is as it must be in the end; at_rest is the same
 * @property {string[]} [actions] names further requests, each a method that takes the attempt and the generation
 */

/** Throw this to give a call up because another got in its way. */
export class Failed extends Error {}

/** Throw this in a seal that changes nothing. It needs contract.seal=may-decline. */
export class Declined extends Error {}

/** Lets another request get in. Outside fencesim it does nothing. */
export const pause = () => mark({ paused: true });

/** Lets other requests run while this call waits for a lock. Call it in a loop. */
export const blocked = () => mark({ blocked: true });

/**
 * Leaves a choice to the search, which tries each of 0 to n-1. Await it.
 * @param {number} n
 */
export function choose(n) {
  const call = context.getStore();
  if (!Number.isInteger(n) || n < 1 || !call?.number) {
    throw new RangeError("choose(n) needs an n of 1 or more, and works only in open, label, seal, background and actions");
  }
  const choice = mark({ paused: true, choices: n });
  call.unheeded.add(choice);
  return choice;
}

const STORE = Boolean(process.env.FENCESIM_STORE);

/** The call that the running code belongs to. @type {AsyncLocalStorage<Call | undefined>} */
const context = new AsyncLocalStorage();

/** The first thing that the helper could not vouch for. It forbids a pass. @type {string | undefined} */
let gap;

// ---- Your own code ----

/** @param {string} file */
const isOwnFile = (file) => /^(file:|\/|\w:\\|\[eval)/.test(file) && !file.includes("node_modules") && file !== import.meta.url;

/** The clients and pools whose own timeouts keep the real time, so that no jump makes them fail. */
const DRIVERS = /node_modules.(pg|pg-\w+|postgres|ioredis|iovalkey|redis|@redis|@prisma|knex|tarn|\w+-pool|undici|pino|thread-stream|sonic-boom)[\\/]/;

/** The callers that show such a timer to limit a statement: Knex's timeout(), query_timeout, commandTimeout and socketTimeout. */
const LIMITS = /knex.lib.execution.runner\.js query\n|pg.lib.client\.js query\n|built.Command\.js setTimeout\n|Redis\.js \w*SocketTimeout\w*\n/;

/** Says whether the code in a file lives by the gate's clock. @param {string} file */
const isTimedFile = (file) => isOwnFile(file) || (file.includes("node_modules") && !DRIVERS.test(file));

/** Returns the innermost calls that led to a function. @type {(callee: Function, most: number) => NodeJS.CallSite[]} */
function callersOf(callee, most) {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, frames) => frames;
  Error.stackTraceLimit = most;
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const trace = {};
  Error.captureStackTrace(trace, callee);
  const frames = trace.stack ?? [];
  Error.prepareStackTrace = prepareStackTrace;
  Error.stackTraceLimit = stackTraceLimit;
  return frames;
}

/** Returns the file and the line from which a function was called. @param {Function} callee */
function callerOf(callee) {
  // The built-ins catch() and finally() have no file, and call then() for whoever called them.
  const [first, second] = callersOf(callee, 2);
  const frame = /^(catch|finally)$/.test(first?.getFunctionName() ?? "") ? second : first;
  return { file: frame?.getFileName() ?? "", line: frame?.getLineNumber() };
}

/** Returns where a function was called from, as "gate.mjs:12", or "" if that is not the user's code. @param {Function} callee */
function siteOf(callee) {
  const { file, line } = callerOf(callee);
  return isOwnFile(file) ? `${basename(file)}:${line}` : "";
}

/** Names a file for a message: the user's by itself, and a library's by its package. @param {string} file */
const nameOf = (file) => /.*node_modules.((@[^\\/]+.)?[^\\/]+)/.exec(file)?.[1] ?? basename(file);

/** Looks through the inspector at what JavaScript hides: private fields, closures, and where code comes from. */
class Lens {
  session = new Session();
  /** @type {Map<string, string>} */
  files = new Map();
  /** @type {Map<string, string>} */
  origins = new Map();
  /** The inspector hands values over through this object. @type {{value?: any}} */
  hatch = {};

  constructor() {
    Object.defineProperty(globalThis, "fencegateHatch", { value: this.hatch });
    this.session.connect();
    this.session.on("Debugger.scriptParsed", ({ params }) => this.files.set(params.scriptId, params.url));
  }

  /** A session in the same thread answers at once. @type {(method: string, params?: object) => any} */
  post(method, params) {
    let answer;
    this.session.post(method, params, (_, result) => (answer = result));
    return answer;
  }

  /** @type {<T>(value: object, use: (properties: any) => T) => T} */
  look(value, use) {
    this.hatch.value = value;
    const { objectId } = this.post("Runtime.evaluate", { expression: "fencegateHatch.value", objectGroup: "gate" }).result;
    const result = use({ objectId, ...this.post("Runtime.getProperties", { objectId, ownProperties: true }) });
    this.post("Runtime.releaseObjectGroup", { objectGroup: "gate" });
    return result;
  }

  /** Turns the inspector's descriptions into the values themselves. @type {(objectId: string, remotes: any[]) => any[]} */
  fetch(objectId, remotes) {
    const functionDeclaration = "function (...values) { fencegateHatch.value = values }";
    this.post("Runtime.callFunctionOn", { objectId, functionDeclaration, arguments: remotes });
    return this.hatch.value;
  }

  /** Returns the file of a function, or "" for a built-in. @param {Function} code */
  fileOf(code) {
    const text = sourceOf(code);
    const known = this.origins.get(text);
    if (known !== undefined) return known;
    const script = this.look(code, (all) => internal(all, "[[FunctionLocation]]")?.value.scriptId);
    if (script && !this.files.has(script)) {
      this.post("Debugger.enable");
      this.post("Debugger.disable");
    }
    const file = this.files.get(script) ?? "";
    this.origins.set(text, file);
    return file;
  }

  /** @type {(object: object) => Record<string, unknown>} */
  privateFields(object) {
    return this.look(object, ({ objectId, privateProperties = [] }) => {
      /** @type {{name: string, value: object}[]} */
      const found = privateProperties.filter((/** @type {any} */ field) => field.value);
      const values = this.fetch(objectId, found.map((field) => field.value));
      return Object.fromEntries(found.map((field, i) => [field.name, values[i]]));
    });
  }

  /** Returns every live object that has a prototype. @type {(prototype: object) => any[]} */
  instances(prototype) {
    return this.look(prototype, ({ objectId }) => {
      const { objects } = this.post("Runtime.queryObjects", { prototypeObjectId: objectId, objectGroup: "gate" });
      return this.fetch(objectId, [objects])[0];
    });
  }

  /** Returns copies of the scopes that a function sees, the innermost first. @type {(code: Function) => Record<string, any>[]} */
  scopes(code) {
    return this.look(code, (all) => {
      const list = internal(all, "[[Scopes]]");
      /** @type {{description: string, object: object}[]} */
      const scopes = list ? Array.from(this.fetch(all.objectId, [list])[0]) : [];
      return scopes.filter((scope) => scope.description !== "Global").map((scope) => ({ ...scope.object }));
    });
  }
}

/** @type {(all: any, name: string) => any} */
const internal = (all, name) => all.internalProperties?.find((/** @type {any} */ each) => each.name === name)?.value;

/** @param {Function} code */
const sourceOf = (code) => Function.prototype.toString.call(code);

/** @param {Function} code */
const isOwn = (code) => isOwnFile(lens.fileOf(code));

/** @type {Lens} */
let lens;

// ---- Dumps ----

const CLOSERS = ["disconnect", "$disconnect", "end", "close", "destroy"];

/**
 * How the objects of one prototype go into a dump. A client stands for something outside the process,
 * and an inert object, such as a logger, decides nothing.
 * @typedef {{name: string, own: boolean, client: boolean, inert: boolean, hasPrivate: boolean}} Kind
 * @type {WeakMap<object, Kind>}
 */
const kinds = new WeakMap();

/** @param {any} object */
function kindOf(object) {
  const prototype = Object.getPrototypeOf(object) ?? Object.prototype;
  let kind = kinds.get(prototype);
  if (kind) return kind;
  kind = { name: prototype.constructor?.name ?? "", own: prototype === Object.prototype, client: false, inert: false, hasPrivate: false };
  for (let base = prototype; base && base !== Object.prototype; base = Object.getPrototypeOf(base)) {
    const maker = Object.hasOwn(base, "constructor") && typeof base.constructor === "function" && base.constructor;
    kind.hasPrivate ||= maker && /\.#\w+\b(?!\()/.test(sourceOf(maker));
    if (maker) clock.checkLibrary(maker);
    if (maker && isOwn(maker)) kind.own = true;
    else kind.client ||= CLOSERS.some((name) => Object.hasOwn(base, name));
  }
  const logs = ["info", "warn"].every((name) => name in object);
  kind.inert = !kind.own && (logs || object instanceof AsyncLocalStorage || (object instanceof EventEmitter && !kind.client));
  kinds.set(prototype, kind);
  return kind;
}

/** @type {(value: unknown) => value is object} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/** @type {(value: any) => boolean} */
function isClient(value) {
  if (typeof value === "function") return CLOSERS.some((name) => name in value) && !isOwn(value);
  return isObject(value) && kindOf(value).client && !kindOf(value).inert;
}

/** Returns the fields that hold an object's data, without running its getters. @type {(object: any) => [string, unknown][]} */
function fieldsOf(object) {
  const names = Object.keys(object).filter((name) => !name.startsWith("_events"));
  const keys = [...names.sort(), ...Object.getOwnPropertySymbols(object)];
  return keys.map((key) => [String(key), Object.getOwnPropertyDescriptor(object, key)?.value]);
}

/**
 * Turns data into JSON values, so that equal data gives equal text. An object that is met again becomes
 * its path, because two names for one object behave otherwise than two copies. A flat picture, for
 * what the user returns, copies it.
 */
class Picture {
  /** @type {Map<any, string>} */
  paths = new Map();
  /** @type {any[]} */
  clients = [];
  /** What it met in private fields and closures, as pictures. @type {unknown[]} */
  hidden = [];

  constructor(flat = false) {
    this.flat = flat;
  }

  /** @type {(value: any, path: string) => unknown} */
  of(value, path) {
    if (!isObject(value)) {
      if (value === undefined && !this.flat) return "(undefined)";
      const fitsJSON = typeof value !== "bigint" && typeof value !== "symbol" && (typeof value !== "number" || isFinite(value));
      return fitsJSON ? value : inspect(value);
    }
    if (this.paths.has(value)) return { "@": this.paths.get(value) };
    if (isClient(value)) {
      this.clients.push(value);
      return null; // as it was before it was made
    }
    if (typeof value === "function") clock.check(value, path);
    this.paths.set(value, path);
    const picture = this.parts(value, path);
    if (this.flat) this.paths.delete(value);
    return picture;
  }

  /** @type {(value: any, path: string) => unknown} */
  parts(value, path) {
    if (Array.isArray(value)) return value.map((item, i) => this.of(item, `${path}.${i}`));
    if (typeof value === "function") return this.flat ? undefined : this.closure(value, path);
    if (value.constructor === Object && !value.toJSON) return this.fields(fieldsOf(value), path);
    const kind = kindOf(value);
    if (kind.inert) return kind.name;
    if (value instanceof Date || (this.flat && value.toJSON)) return this.of(value.toJSON(), path);
    // A library's date or decimal has a field for each of its parts, or none that can be seen.
    const word = !kind.own && typeof value.toJSON === "function" && value.toJSON();
    if (typeof word === "string") return this.hide(word);
    if (value instanceof Promise && !this.flat) return this.hide(inspect(value, { depth: 4 }).replace(/^[^{]*\{\s*|,?\s*(\[?Symbol[^]*|\}$)/g, ""));
    if (ArrayBuffer.isView(value) || value instanceof RegExp || value instanceof Error || value instanceof URL) return this.hide(String(value));
    if (value instanceof Promise || value instanceof WeakMap || value instanceof WeakSet || typeof value.next === "function") {
      if (!kind.own) gap ??= `the dump cannot see into the ${value[Symbol.toStringTag]} at ${path}; return what it holds from dump()`;
    }
    const clients = this.clients.length;
    const picture = this.fields(fieldsOf(value), path);
    if (value instanceof Set) picture["(items)"] = [...value].map((item) => this.key(item)).sort();
    if (value instanceof Map) {
      const entries = [...value].map(([key, item]) => /** @type {[string, unknown]} */ ([this.key(key), item]));
      Object.assign(picture, this.fields(entries.sort(([a], [b]) => (a < b ? -1 : 1)), path));
    }
    if (kind.hasPrivate && !this.flat) Object.assign(picture, this.hide(this.fields(Object.entries(lens.privateFields(value)), path)));
    // A library's wrapper around a client, such as an ORM, has caches that decide nothing.
    const wraps = !kind.own && this.clients.length > clients && !(value instanceof Map || value instanceof Set);
    return wraps ? kind.name : picture;
  }

  /** @type {(entries: [string, unknown][], path: string) => Record<string, unknown>} */
  fields(entries, path) {
    /** @type {Record<string, unknown>} */
    const picture = {};
    for (const [name, item] of entries) picture[name] = this.of(item, isObject(item) ? `${path}.${name}` : "");
    return picture;
  }

  /** @param {unknown} key */
  key(key) {
    return String(JSON.stringify(this.of(key, "(key)")));
  }

  /** The variables that a function of this gate names, apart from those that Modules watches. @type {(code: Function, path: string) => unknown} */
  closure(code, path) {
    if (modules.paths.has(code)) return undefined;
    if (!isOwn(code)) return ["cancel", "flush", "clear"].some((name) => name in code) ? this.debounced(code, path) : undefined;
    const words = new Set(sourceOf(code).match(/[\w$]+/g));
    const variables = Object.entries(Object.assign({}, ...lens.scopes(code).reverse()));
    const used = variables.filter(([name, value]) => words.has(name) && !modules.paths.has(value));
    return this.hide(this.fields(used, path));
  }

  /** A library's debounce or throttle keeps its times, its timer and the arguments that wait in its closure. @type {(code: Function, path: string) => unknown} */
  debounced(code, path) {
    const variables = Object.entries(lens.scopes(code)[0] ?? {}).filter(([, value]) => typeof value !== "function");
    return this.hide(this.fields(variables.map(([name, value]) => [name, value?.refresh ? "a timer" : value]), path));
  }

  /** @type {<T>(picture: T) => T} */
  hide(picture) {
    this.hidden.push(picture);
    return picture;
  }
}

// ---- Module state ----

/** Returns what an object holds directly, as a flat list of keys and values. @type {(object: any) => unknown[]} */
function contentsOf(object) {
  if (object instanceof Map || object instanceof Set || Array.isArray(object)) return [...object.entries()].flat();
  const descriptors = Object.entries(Object.getOwnPropertyDescriptors(object));
  return descriptors.flatMap(([name, { value, enumerable, writable }]) => (enumerable && writable ? [name, value] : []));
}

/**
 * Says whether an object still has the contents that it had. It is asked of every object of the
 * user's modules at every step, so it makes no copies.
 * @type {(object: any, first: any[], size: number) => boolean}
 */
function stillHolds(object, first, size) {
  if (sizeOf(object) !== size) return false;
  const read = object instanceof Map ? Map.prototype.get : undefined;
  if (object instanceof Set) return first.every((item) => object.has(item));
  for (let i = 0; i < first.length; i += 2) {
    if (!Object.is(read ? read.call(object, first[i]) : object[first[i]], first[i + 1])) return false;
  }
  return true;
}

/** @type {(object: any) => number} */
const sizeOf = (object) => (Array.isArray(object) ? object.length : object instanceof Map || object instanceof Set ? object.size : Object.keys(object).length);

/**
 * Remembers what the user's modules held at first, as far as the gate's code can reach it. Only what
 * has changed since goes into a dump, and a reset puts only that back.
 */
class Modules {
  /** @type {Map<any, string>} */
  paths = new Map();
  /** @type {{path: string, object: any, first: unknown[], size: number}[]} */
  objects = [];
  /** Variables and private fields, which can be watched but not put back. @type {Map<string, {get: () => unknown, first: unknown}>} */
  variables = new Map();
  /** Those among them that are objects of a library. @type {Set<string>} */
  foreign = new Set();
  hasClients = false;

  /** @type {(value: any, path: string) => void} */
  adopt(value, path) {
    clock.check(value, path);
    if (!isObject(value) || this.paths.has(value)) return;
    this.paths.set(value, path);
    if (isClient(value)) this.hasClients = true;
    else if (typeof value === "function") this.adoptCode(value, path);
    else if (types.isModuleNamespaceObject(value)) Object.values(value).forEach((item) => this.adopt(item, path));
    else if (kindOf(value).own || Array.isArray(value) || value instanceof Map || value instanceof Set) this.adoptData(value, path);
    else if (!kindOf(value).inert) this.adoptForeign(value, path);
  }

  /** @type {(object: any, path: string) => void} */
  adoptData(object, path) {
    const first = contentsOf(object);
    this.objects.push({ path, object, first, size: sizeOf(object) });
    first.forEach((item, i) => this.adopt(item, `${path}.${String(first[i - (i % 2)])}`));
    this.adopt(Object.getPrototypeOf(object)?.constructor, path);
    if (typeof object === "function" ? /\bstatic\s+#/.test(sourceOf(object)) : kindOf(object).hasPrivate) {
      for (const name of Object.keys(lens.privateFields(object))) this.watch(`${path}.${name}`, () => lens.privateFields(object)[name]);
    }
  }

  /** A library's object, such as a cache or a mutex, is watched as a whole. @type {(object: object, path: string) => void} */
  adoptForeign(object, path) {
    const picture = new Picture();
    const before = gap;
    picture.of(object, path);
    gap = before;
    if (picture.clients.length) this.hasClients = true;
    else if (picture.paths.size < 64 && ["set", "acquire", "add"].some((name) => name in object)) {
      this.watch(path, () => JSON.stringify(new Picture().of(object, path)));
      this.foreign.add(path);
    }
  }

  /** @type {(code: Function, path: string) => void} */
  adoptCode(code, path) {
    if (!isOwn(code)) return clock.checkLibrary(code);
    this.adoptData(code, code.name || path);
    this.adopt(Object.getPrototypeOf(code), path);
    const text = sourceOf(code);
    clock.checkCode(text, nameOf(lens.fileOf(code)));
    const words = new Set(text.match(/[\w$]+/g));
    for (const name of lens.scopes(code).flatMap(Object.keys).filter((each) => words.has(each))) {
      const get = () => lens.scopes(code).find((scope) => name in scope)?.[name];
      const word = `(?<![.\\w$#])${name.replaceAll("$", "\\$")}(?![\\w$])`;
      const assigned = new RegExp(`(?<!(const|let|var) )${word}\\s*([-+*/%|&^?]*=(?![=>])|\\+\\+|--)|(\\+\\+|--)${word}`);
      if (assigned.test(text)) this.watch(`${basename(lens.fileOf(code))}.${name}`, get);
      else this.adopt(get(), name);
    }
  }

  /** @type {(path: string, get: () => unknown) => void} */
  watch(path, get) {
    if (this.variables.has(path)) return;
    this.variables.set(path, { get, first: get() });
    this.adopt(get(), path);
  }

  /** @returns {[string, unknown][]} */
  changedVariables() {
    const now = [...this.variables].map(([path, { get, first }]) => ({ path, first, value: get() }));
    this.hasClients ||= now.some(({ value }) => isClient(value));
    return now.filter(({ first, value }) => !Object.is(first, value) && !isClient(value)).map(({ path, value }) => [path, value]);
  }

  changedObjects() {
    return this.objects.filter(({ object, first, size }) => !stillHolds(object, first, size));
  }

  restore() {
    for (const [path] of STORE || !this.foreign.size ? [] : this.changedVariables()) {
      if (this.foreign.has(path)) throw new Error(`a reset cannot put back ${path}; make it in the function that you give serve`);
    }
    for (const { object, first } of this.changedObjects()) {
      if (object instanceof Map || object instanceof Set) object.clear();
      else if (Array.isArray(object)) object.length = 0;
      else for (const name of Object.keys(object).filter((key) => !first.includes(key))) delete object[name];
      for (let i = 0; i < first.length; i += 2) {
        if (object instanceof Map) object.set(first[i], first[i + 1]);
        else if (object instanceof Set) object.add(first[i]);
        else object[String(first[i])] = first[i + 1];
      }
    }
  }
}

const modules = new Modules();

// ---- What a step reads ----

/** The members that read a whole Map or Set. */
const READ_ALL = ["size", "keys", "values", "entries", "forEach", "delete", Symbol.iterator];

/**
 * Records which parts of the dump one step reads, so that a paused call is known by those alone.
 * Fields become getters in place for the length of the step, so no other name for an object gets around
 * them. What getters cannot watch counts as read: arrays, the keys of objects, private fields and closures.
 */
class Reads {
  /** @type {(() => void)[]} */
  undo = [];
  /** What each place held when it was first read. @type {Map<string, string>} */
  log = new Map();

  /** @param {Picture} picture */
  constructor(picture) {
    this.paths = picture.paths;
    this.log.set("hidden", JSON.stringify(picture.hidden));
    const objects = [...picture.paths.keys()].filter((object) => typeof object === "object" && !(object instanceof Promise));
    const collections = objects.filter((object) => object instanceof Map || object instanceof Set);
    for (const object of objects) {
      if (object instanceof Date) this.note([object], [+object]);
      else if (Array.isArray(object)) this.note([object], object);
      else if (!ArrayBuffer.isView(object) && !kindOf(object).inert) this.watchFields(object);
    }
    for (const collection of collections) this.watchCollection(collection);
    const clone = globalThis.structuredClone; // it reads a Map with no method of the Map
    globalThis.structuredClone = (value, options) => {
      for (const collection of collections) this.noteAll(collection);
      return clone(value, options);
    };
    this.undo.push(() => (globalThis.structuredClone = clone));
  }

  /** Words values, with each object as its path. @param {unknown[]} values */
  word(values) {
    return JSON.stringify(values.map((value) => (isObject(value) ? [this.paths.get(value)] : `${typeof value} ${String(value)}`)));
  }

  /** @type {(place: unknown[], values: unknown[]) => void} */
  note(place, values) {
    const key = this.word(place);
    if (!this.log.has(key)) this.log.set(key, this.word(values));
  }

  /** The order of keys is left out, as it is in a dump. @param {any} collection */
  noteAll(collection) {
    const entries = (collection instanceof Map ? Map : Set).prototype.entries.call(collection);
    this.note([collection, "all", "entries"], [...entries].map((entry) => this.word(entry)).sort());
  }

  /** @param {any} object */
  watchFields(object) {
    const keys = Reflect.ownKeys(object);
    this.note([object], keys.map(String).sort());
    for (const key of keys) {
      const field = Object.getOwnPropertyDescriptor(object, key) ?? {};
      const get = () => {
        this.note([object, key], [field.value]);
        return field.value;
      };
      const set = (/** @type {unknown} */ value) => Object.assign(field, { value });
      if (field.configurable && field.writable) Object.defineProperty(object, key, { get, set });
      else get();
      this.undo.push(() => Object.getOwnPropertyDescriptor(object, key)?.get === get && Reflect.defineProperty(object, key, field));
    }
  }

  /** @param {any} collection */
  watchCollection(collection) {
    const prototype = Object.getPrototypeOf(collection);
    const builtIn = prototype === Map.prototype || prototype === Set.prototype;
    if (!builtIn || !Object.isExtensible(collection)) return this.noteAll(collection);
    /** @type {(name: string | symbol, get: () => unknown) => void} */
    const shadow = (name, get) => {
      Object.defineProperty(collection, name, { get, configurable: true });
      this.undo.push(() => delete collection[name]);
    };
    for (const name of READ_ALL) {
      shadow(name, () => {
        this.noteAll(collection);
        return Reflect.get(prototype, name, collection);
      });
    }
    for (const name of collection instanceof Map ? ["get", "has"] : ["has"]) {
      shadow(name, () => (/** @type {unknown} */ key) => {
        const found = prototype[name].call(collection, key);
        this.note([collection, name, key], [found]);
        return found;
      });
    }
  }

  /** Takes the getters away again, and returns what they saw. */
  end() {
    this.undo.forEach((undo) => undo());
    return [...this.log].sort();
  }
}

// ---- Calls ----

/**
 * A piece of a call that is ready to run, or will be once its delay is over.
 * @typedef {{run: (choice: number) => void, site: string, order: number, delay?: number, jitters?: boolean, reply?: Reply, callback?: Function}} Task
 * @typedef {{paused?: boolean, blocked?: boolean, choices?: number, did?: string, saw?: string, [key: string]: unknown}} Reply
 */

/** An open, label, seal or background job that has not ended. A reset or a restart is one too, with no number. */
class Call {
  /** @type {Task[]} */
  ready = [];
  /** @type {Task[]} */
  timers = [];
  /** How many of the user's awaits and thens are still open, and where the last one is. */
  waits = 0;
  site = "";
  /** It has sent its store something since the user's code last ran. */
  asks = false;
  /** It has replied that it pauses, and has not been resumed. */
  held = false;
  /** It has replied with a choice among the tasks that are ready. */
  offered = false;
  /** A restart or a reset has cut it off. */
  abandoned = false;
  /** It has given its last reply, or has unwound. */
  over = false;
  /** It had awaits or thens open by then, and a timer that they may be for. */
  leavesWaits = false;
  /** It made the gate, so its timers outlast a restart. */
  lasts = false;
  /** The objects that timers have taken out of the gate while it was unfinished. It may still hold them. @type {unknown[]} */
  dropped = [];
  /** It has read the clock since its last timer, and how many timers it has set after doing so. */
  readClock = false;
  polls = 0;
  /** It has drawn a random number since its last timer. */
  drew = false;
  /** What choose() has returned to it, and it has not yet awaited. @type {Set<object>} */
  unheeded = new Set();
  /** A timer has fired while it waited for its store. */
  timedOut = false;
  /** The timeouts that its client library has set on statements. They run out only when fencesim says so. @type {Set<Limit>} */
  limits = new Set();
  /** What it has returned since then. That becomes its reply once the work which lost the race is done. @type {Reply | undefined} */
  result;
  /** @type {Reply | undefined} */
  reply;

  /** @type {(number: number, name: string) => void} */
  constructor(number = 0, name = "") {
    this.number = number;
    this.name = name;
  }

  /** @type {(method: () => unknown, wordResult?: (result: unknown) => Reply) => void} */
  start(method, wordResult = () => ({})) {
    const end = (/** @type {Reply} */ reply) => {
      this[this.timedOut ? "result" : "reply"] = reply;
      loop.stir();
    };
    /** Finding the line of an await is slow, so the usual results are followed without one. @param {any} result */
    const follow = (result) => {
      if (!isUnfinished(result)) end(wordResult(result));
      else realThen.call(types.isPromise(result) ? result : context.run(this, finish, result), follow, (error) => end(broke(error)));
    };
    try {
      follow(context.run(this, method));
    } catch (error) {
      end(broke(error));
    }
  }

  /** Notes that the user's code runs. It comes back unseen from the await of a thenable, such as a query builder. */
  noteOwnCode() {
    this.asks &&= loop.askers().includes(this);
  }

  /** Says whether it has its last reply. A gate with a gap may have awaits that never end. */
  hasEnded() {
    if (this.result && (!this.waits || this.abandoned || gap)) this.reply = this.result;
    return Boolean(this.reply);
  }

  /** Returns the tasks of which one runs next. Timers come last, so a timeout wins a race only by the clock. */
  next() {
    const choosing = this.ready.filter((task) => task.reply?.choices);
    if (choosing.length) return choosing.slice(0, 1);
    if (this.ready.length || this.asks) return this.ready.sort((a, b) => a.order - b.order);
    return this.timers.sort((a, b) => (a.delay ?? 0) - (b.delay ?? 0)).slice(0, 1);
  }

  /** Puts the short timers that are losing a race on the clock as well, so that a jump lets them win. */
  armTimeouts() {
    const next = this.next();
    for (const task of this.timers) if (task.delay && !next.includes(task)) clock.set(this, task, task.jitters ? SHORT : task.delay);
  }

  /** Words where the call stands, once it has run as far as it can. @returns {Reply} */
  status() {
    const tasks = this.next();
    const [task] = tasks;
    if (this.reply) return this.end(this.reply);
    if (this.offered) return { paused: true, choices: tasks.length, did: "goes on with one of the things that it awaits" };
    if (!task || (task.reply?.blocked && tasks.length === 1)) return { blocked: true, did: `is blocked at ${task?.site ?? this.site}` };
    const choices = task.reply?.choices;
    return { paused: true, choices, did: `${choices ? "chooses" : "pauses"} at ${task.site || this.site}` };
  }

  /** @param {number} choice */
  resume(choice) {
    const tasks = this.next();
    // A call that has not paused is only resumed to time out.
    if (STORE && !this.held && this.number > 0 && !this.abandoned) {
      this.timedOut = true;
      this.run(tasks.filter((task) => task.delay));
      return;
    }
    this.held = false;
    // What a call awaits side by side may end in any order.
    this.offered = tasks.length > 1 && !this.offered && this.number > 0;
    const task = tasks[tasks.length > 1 ? choice : 0];
    if (task && !this.offered) this.run([task], choice);
  }

  /** Lists the timeouts on what it has sent, the shortest first. */
  patience() {
    const sockets = [...loop.sockets].filter((socket) => socket.timeout && socket.listenerCount("timeout") && loop.asked.get(socket)?.has(this));
    return [...this.limits, ...sockets.map(({ timeout = 0 }) => ({ delay: timeout, run: missTimeout }))].sort((a, b) => a.delay - b.delay);
  }

  /** Has the shortest of those run out. */
  giveUp() {
    this.timedOut = true;
    const limits = this.patience();
    for (const limit of limits.filter(({ delay }) => delay === limits[0].delay)) {
      this.limits.delete(limit);
      context.run(this, limit.run);
    }
  }

  /** @type {(tasks: Task[], choice?: number) => void} */
  run(tasks, choice = 0) {
    const passed = Math.max(0, ...tasks.map((task) => task.delay ?? 0));
    for (const timer of this.timers) timer.delay = (timer.delay ?? 0) - passed;
    for (const task of tasks) {
      if (!this.ready.includes(task) && !this.timers.includes(task)) continue; // An earlier one has cleared it.
      this.drop(task);
      context.run(this, task.run, choice);
    }
  }

  /** @param {Task} task */
  drop(task) {
    this.ready = this.ready.filter((other) => other !== task);
    this.timers = this.timers.filter((other) => other !== task);
    clock.timers.delete(task);
  }

  /** @param {Reply} reply */
  end(reply) {
    for (const task of this.timers.splice(0)) clock.set(this, task);
    // A timer that came due too late to be run goes off at the next jump.
    for (const task of this.ready.filter((each) => each.delay)) clock.set(this, task, 0);
    if (this.unheeded.size) gap ??= `a choice in ${this.name.split(" ")[0]} is never made; write await choose(n)`;
    const left = this.ready.find((task) => !clock.timers.has(task));
    // What still waits may be a timeout that has lost its race. That is only work if anything but a timer wakes it.
    this.leavesWaits = !reply.error && this.waits > 0 && clock.owes(this);
    if (!reply.error && (left || (this.waits > 0 && !this.leavesWaits) || (!STORE && loop.hasRequests()))) this.leavesWork(left?.site);
    this.over = true;
    return reply;
  }

  /** @param {string} [site] */
  leavesWork(site) {
    gap ??= `${this.name.split(" ")[0]} leaves work behind (${site || this.site || "a callback"}), which fencesim cannot order; await it, or run it from background()`;
  }
}

/** @param {any} error */
function broke(error) {
  if (error instanceof Declined) return { declined: true };
  // PostgreSQL gives up a transaction that lost to another, and expects it to be tried again.
  const lost = [error, error?.cause].some((cause) => cause?.code === "40001" || cause?.code === "40P01");
  return lost || error instanceof Failed ? { failed: true } : { error: String(error) };
}

/** @type {(reply: Reply) => Promise<number>} */
function mark(reply) {
  const call = context.getStore();
  if (!call || call.over) return Promise.resolve(0);
  const promise = new Promise((run) => {
    const task = { run, reply, order: ++loop.order, site: "" };
    call.ready.push(task);
    loop.marked = task;
  });
  loop.stir();
  return promise;
}

/** @param {any} result */
const isUnfinished = (result) => typeof result?.then === "function" || (isObject(result) && types.isGeneratorObject(result));

/** Runs what a method returned to its end. A generator pauses at each yield. @type {(result: any) => Promise<any>} */
async function finish(result) {
  const value = await result;
  if (!types.isGeneratorObject(value)) return value;
  for (let step = await value.next(); ; step = await value.next(await step.value)) {
    if (step.done) return step.value;
    if (!types.isPromise(step.value)) await pause();
  }
}

// ---- The event loop ----

const realThen = Promise.prototype.then;
const real = { setTimeout, setInterval, setImmediate, clearTimeout, clearInterval, clearImmediate, dateNow: Date.now, now: performance.now.bind(performance) };
/** How long a call that could be waiting for another may wait for input first, in milliseconds. */
const GRACE = 100;

/** Holds each call's awaits and timers back until fencesim resumes that call. */
class Loop {
  /** The call whose step this is, when there is no store. @type {Call | undefined} */
  running;
  /** The call whose own code may run until the microtasks run out. @type {Call | undefined} */
  resumed;
  /** Counts the times that the microtasks have run out, which is when Node goes back to its event loop. */
  turn = 0;
  /** It waits for the microtasks to run out, and a call has moved since it last looked. */
  draining = false;
  busy = false;
  /** Numbers the tasks in the order in which their calls began to wait for them. */
  order = 0;
  /** Counts the events on connections to the store. */
  events = 0;
  /** The open connections to the store. @type {Set<Socket>} */
  sockets = new Set();
  /** Who has written to each of them, and how many bytes it had read by then. @type {WeakMap<Socket, Map<Call | undefined, number>>} */
  asked = new WeakMap();
  /** Those among them that a module made before serve(), which outlast every gate. @type {WeakSet<Socket>} */
  earlySockets = new WeakSet();
  /** The mark that is about to be awaited. @type {Task | undefined} */
  marked;
  /** Runs when the microtasks have run out. */
  onDrained = () => {};

  /** Changes whenever the store is heard from. A client that reads into a buffer of its own causes no event. */
  get heard() {
    return `${this.events} ${[...this.sockets].reduce((sum, socket) => sum + socket.bytesRead, 0)}`;
  }

  /** Lists those to whom the store owes an answer. A pool may also ask for no call, or for one that is over. */
  askers() {
    /** @param {Socket} socket */
    const owed = (socket) => [...(this.asked.get(socket) ?? [])].filter(([, bytes]) => !socket.destroyed && bytes === socket.bytesRead);
    return [...this.sockets].flatMap(owed).map(([call]) => call);
  }

  /** Notes that a call has moved, and sees to it that `turn` goes up once all has run that can. */
  stir() {
    this.busy = true;
    if (this.draining) return;
    this.draining = true;
    const check = () => {
      if (this.busy) {
        this.busy = false;
        realThen.call(RESOLVED, () => process.nextTick(check));
        return;
      }
      this.draining = false;
      this.turn++;
      this.onDrained();
    };
    context.run(undefined, check);
  }

  /** @returns {Promise<void>} */
  drained() {
    return new Promise((resolve) => {
      this.onDrained = resolve;
      this.stir();
    });
  }

  hasRequests() {
    return process.getActiveResourcesInfo().some((name) => /Req|ConnectWrap/.test(name));
  }

  /**
   * Lets the event loop run until a call can go on, or until nothing could wake it.
   * @param {Call} call
   * @param {boolean} alone no other call is unfinished, so this one can only be waiting for input
   */
  async input(call, alone) {
    const started = real.now();
    for (let idle = false; !idle; ) {
      await new Promise((resolve) => real.setImmediate(resolve));
      if (this.hasRequests()) continue;
      if (call.reply || call.ready.length || call.timers.length || clock.owes(call)) return;
      if (!alone && real.now() - started > GRACE) return;
      idle = await new Promise((resolve) => {
        const done = (/** @type {boolean} */ empty) => {
          real.clearTimeout(timer);
          process.removeAllListeners("beforeExit");
          real.setImmediate(resolve, empty);
        };
        const timer = real.setTimeout(done, GRACE, false).unref();
        process.once("beforeExit", () => done(true));
        this.onDrained = () => done(false);
      });
      this.onDrained = () => {};
    }
  }

  /**
   * Wraps the two handlers of an await or a then, so that they wait for a resume if the call has given
   * way in between: to the event loop, or to another call.
   * @type {(call: Call, site: string, handlers: any[]) => ((value: unknown) => unknown)[]}
   */
  guard(call, site, handlers) {
    const fulfilled = handlers[0] ?? ((/** @type {unknown} */ value) => value);
    const rejected = handlers[1] ?? rethrow;
    const { heard } = this;
    const order = ++this.order;
    const turn = this.turn;
    if (site) {
      call.waits++;
      call.site = site;
      call.noteOwnCode();
    }
    this.stir();
    /** @type {(handler: (value: unknown) => unknown) => (value: unknown) => unknown} */
    const wrap = (handler) => (value) => {
      this.stir();
      const go = () => {
        if (site) {
          call.waits--;
          call.asks = false;
        }
        return handler(value);
      };
      const resumed = this.resumed === call;
      // The store's proxy holds a call itself, so what comes back from the store goes straight on.
      const gaveWay = STORE ? site && turn !== this.turn && heard === this.heard && !resumed : this.running !== call || (site && !resumed);
      if (call.abandoned && (!STORE || call.over)) return new Promise(() => {});
      if (call.abandoned && site && (gaveWay || resumed)) return rejected(new Error("abandoned by fencesim"));
      if (call.leavesWaits && site && clock.ringing !== call) call.leavesWork(site);
      if (!gaveWay || call.over) return go();
      return realThen.call(new Promise((run) => call.ready.push({ run, order, site })), go);
    };
    return [wrap(fulfilled), wrap(rejected)];
  }

  /** Takes one step of a call, as far as it goes without the event loop. @type {(call: Call, step: () => void) => void} */
  enter(call, step) {
    this.running = this.resumed = call;
    step();
    this.stir();
  }
}

const RESOLVED = Promise.resolve();
const loop = new Loop();

/** @param {unknown} error */
function rethrow(error) {
  throw error;
}

/**
 * An await calls a promise's then() only if the promise's constructor is not Promise. So within a call
 * that property names a stand-in, and its getter is the one moment at which the await's line is known.
 */
function takeOverPromises() {
  /** @type {WeakMap<object, string>} */
  const sites = new WeakMap();
  const standIn = new Proxy(Promise, { get: (target, key) => Reflect.get(target, key) });
  let inThen = false;
  /** @this {object} */
  function getConstructor() {
    const call = context.getStore();
    call?.unheeded.delete(this);
    if (inThen || !call || call.over) return Promise;
    const site = siteOf(getConstructor);
    if (loop.marked) loop.marked.site = site;
    loop.marked = undefined;
    if (STORE && !site) return Promise;
    sites.set(this, site);
    return standIn;
  }
  /** @this {Promise<unknown>} @param {any[]} handlers */
  function then(...handlers) {
    const call = context.getStore();
    if (!call || call.over) return realThen.call(this, handlers[0], handlers[1]);
    const site = sites.get(this) ?? siteOf(then);
    sites.delete(this);
    if (site && !STORE && loop.resumed !== call) gap ??= `${site} ran from a callback or a thenable, where fencesim cannot pause it`;
    const [fulfilled, rejected] = loop.guard(call, site, handlers);
    inThen = true;
    const result = realThen.call(this, fulfilled, rejected);
    inThen = false;
    return result;
  }
  /** @this {object} @param {unknown} value */
  function setConstructor(value) {
    Object.defineProperty(this, "constructor", { value, writable: true, configurable: true });
  }
  Object.defineProperty(Promise.prototype, "constructor", { get: getConstructor, set: setConstructor });
  Object.defineProperty(Promise.prototype, "then", { value: then });
  // Once the compiler had inlined the original, a call of it would look like an await.
  const { resolve } = Promise;
  Object.assign(Promise, {
    /** @this {PromiseConstructor} @param {unknown} value */
    resolve(value) {
      return resolve.call(this, value);
    },
  });
}

/** Says whether a port or the path of a socket is a store's. @param {string} address */
function isStore(address) {
  const { DATABASE_URL, REDIS_URL, PGPORT } = process.env;
  const addresses = STORE ? decodeURIComponent(`${DATABASE_URL} ${REDIS_URL} :${PGPORT}`) : "";
  return /^\d+$/.test(address) ? new RegExp(`:${address}\\b`).test(addresses) : addresses.includes(address) || (STORE && address.includes(".s.PGSQL."));
}

/** Returns the port or the path that Socket.connect has been given. @param {any[]} given */
function addressIn(given) {
  const [target] = given.flat();
  return String(target?.path ?? target?.port ?? target);
}

/** Keeps track of the connections to the store: to tell its answers from other input, and to close them. */
function watchSockets() {
  const { connect, write, emit } = Socket.prototype;
  /** @param {Socket} socket */
  const ask = (socket) => {
    if (!loop.sockets.has(socket) && socket.remotePort && isStore(String(socket.remotePort))) {
      loop.sockets.add(socket);
      loop.earlySockets.add(socket);
    }
    if (!loop.sockets.has(socket)) return;
    const call = context.getStore();
    if (call) call.asks = true;
    const bytes = socket.bytesRead ?? 0;
    const unanswered = [...(loop.asked.get(socket) ?? [])].filter(([, before]) => before === bytes);
    loop.asked.set(socket, new Map([...unanswered, [call, bytes]]));
  };
  Object.assign(Socket.prototype, {
    /** @this {Socket} @param {any[]} given */
    connect(...given) {
      if (isStore(addressIn(given))) loop.sockets.add(this);
      ask(this);
      return Reflect.apply(connect, this, given);
    },
    /** @this {Socket} @param {any[]} given */
    write(...given) {
      ask(this);
      return Reflect.apply(write, this, given);
    },
    /** @this {Socket} @param {any[]} given */
    emit(...given) {
      if (loop.sockets.has(this)) loop.events++;
      if (given[0] === "close" && loop.sockets.delete(this)) loop.stir();
      return Reflect.apply(emit, this, given);
    },
  });
}

// ---- The clock ----

/** The clock stands at this Unix time until fencesim moves it. */
const START = Number(process.env.FENCESIM_NOW) || 1_830_000_000_000;
/** A call's timer of up to this many milliseconds only lets others run, which a pause does at no cost. */
const SHORT = 1000;
/**
 * A library's timer of up to this many milliseconds that nobody waits for is upkeep, as when a cache forgets
 * the time that it last read. It runs between two requests, so that none depends on the one before.
 */
const UPKEEP = 1;
/**
 * A call that has read the clock between this many short timers is waiting for time to pass. With a
 * store it more often waits for a row or a key, so the proxy gets the time to find that out first.
 */
const POLLS = STORE ? 250 : 1;
const DAY = 86_400_000;
const IMPORT_FIRST = "import fencegate.mjs before any other module";

/** The gate's time and its timers. */
class Clock {
  unix = START;
  /** The milliseconds that it has jumped since the reset, which is what timers go by. */
  now = 0;
  /** @type {Map<Task, {call: Call, due: number}>} */
  timers = new Map();
  /** The call that has set the timer which is running. @type {Call | undefined} */
  ringing;
  /** Libraries' real timers, which a jump must not leave behind. A cache may keep the time until one runs. @type {any[]} */
  strays = [];
  /** It has been read since the last reply. */
  used = false;
  /** The functions that it has replaced. @type {WeakSet<any>} */
  replaced = new WeakSet();
  /** The name of a variable that was set from the real clock. */
  early = "";
  /** The user's file that asks for the status of a file, and whether any names one of the times in that. */
  statsIn = "";
  namesFileTime = false;

  /** Returns the Unix time. The monotonic clocks give it too, so fencesim knows their values for times. */
  read() {
    const call = context.getStore();
    if (call) call.readClock = true;
    this.used = true;
    if (this.early) gap ??= `${this.early} was set from the real clock; ${IMPORT_FIRST}`;
    return this.unix;
  }

  /** @type {(call: Call, task: Task, delay?: number) => void} */
  set(call, task, delay = task.delay ?? 0) {
    if (this.timers.has(task)) return;
    this.used ||= STORE; // so that time can pass before the call's first statement
    this.timers.set(task, { call, due: this.now + Math.max(1, Math.ceil(delay)) });
  }

  /** @param {Call} call */
  owes(call) {
    return [...this.timers.values()].some((timer) => timer.call === call);
  }

  /** @param {unknown} timer */
  addStray(timer) {
    this.strays = [...this.strays.filter((each) => !each._destroyed), timer];
  }

  /** Runs the real timers that are due within some milliseconds. @param {number} ms */
  runStrays(ms) {
    for (const timer of this.strays) {
      if (timer._destroyed || timer._idleTimeout > ms) continue;
      const callback = timer._onTimeout;
      real.clearTimeout(timer);
      callback(...(timer._timerArgs ?? []));
    }
  }

  /** Words the timers for a dump. Two of a kind stand for any more, or the dump would never repeat. @param {Picture} picture */
  picture(picture) {
    const words = [...this.timers].map(([task, { call, due }]) => {
      const own = Object.assign(new Picture(picture.flat), { paths: new Map(picture.paths) });
      return JSON.stringify([STORE ? `left ${due - this.now}` : `due ${due}`, call.name, call.over, task.site, own.of(task.callback, "timer")]);
    });
    return words.sort().filter((word, i) => word !== words[i - 2]);
  }

  // What no jump would reach

  /** Looks for the real clock, or a time that it gave, in one of the user's values. @type {(value: unknown, path: string) => void} */
  check(value, path) {
    if (this.replaced.has(value)) gap ??= `${path} holds the real clock or its timers; ${IMPORT_FIRST}`;
    const time = value instanceof Date ? +value : value;
    if (typeof time !== "number") return;
    const isWall = Math.abs(time - real.dateNow()) < DAY && Math.abs(time - START) > DAY;
    const isMonotonic = time > 10 && time < real.now() && String(time).length > 8;
    if (isWall || isMonotonic) this.early = path;
  }

  /** Looks for the real clock in the variables of a library's module. @param {Function} code */
  checkLibrary(code) {
    const file = lens.fileOf(code);
    if (!isTimedFile(file) || isOwnFile(file)) return;
    const held = lens.scopes(code).flatMap(Object.values);
    if (held.some((value) => this.replaced.has(value))) gap ??= `${nameOf(file)} holds the real clock or its timers; ${IMPORT_FIRST}`;
  }

  /** Looks for the times of files in the text of the user's code. @type {(text: string, file: string) => void} */
  checkCode(text, file) {
    if (/\b[lf]?stat(Sync)?\(/.test(text)) this.statsIn = file;
    this.namesFileTime ||= /\b([acm]|birth)time(Ms|Ns)?\b/.test(text);
    if (this.statsIn && this.namesFileTime) otherClock(`${this.statsIn} reads the time of a file`, "keep the time in the file or its name");
  }

  /** Looks for the real timers that modules have set while they were loaded. */
  checkTimers() {
    const sample = real.setTimeout(() => {});
    // Node numbers its lists of timers. If this is the first, the search of the whole heap can be spared.
    const isFirst = /** @type {any} */ (sample)._idlePrev?.id === Number.MIN_SAFE_INTEGER;
    real.clearTimeout(sample);
    if (isFirst) return;
    for (const timer of lens.instances(Object.getPrototypeOf(sample))) {
      const file = !timer._destroyed && timer._onTimeout ? lens.fileOf(timer._onTimeout) : "";
      if (!isTimedFile(file)) continue;
      if (!isOwnFile(file) && !timer._repeat && timer._idleTimeout <= SHORT) this.addStray(timer);
      else gap ??= `${nameOf(file)} set a timer before serve(), where no jump reaches it; make its object in the function that you give serve`;
    }
  }
}

const clock = new Clock();
const require = createRequire(import.meta.url);

/** Replaces a function of an object with what `make` makes of it. @type {(holder: any, name: string, make: (original: any) => unknown) => void} */
function replace(holder, name, make) {
  clock.replaced.add(holder[name]);
  holder[name] = make(holder[name]);
}

/** @type {(holder: any, name: string, answer: (now: number, ...given: any[]) => unknown) => void} */
function replaceClock(holder, name, answer) {
  const keepsRealTime = (/** @type {Function} */ callee) => STORE && DRIVERS.test(callerOf(callee).file);
  replace(holder, name, (original) => {
    const read = (/** @type {unknown[]} */ ...given) => (keepsRealTime(read) ? original.apply(holder, given) : answer(clock.read(), ...given));
    return Object.assign(read, original);
  });
}

/** Makes every clock of JavaScript and Node the gate's. */
function takeOverClocks() {
  replaceClock(performance, "now", (now) => now);
  replaceClock(process, "uptime", () => clock.now / 1000);
  replaceClock(os, "uptime", () => clock.now / 1000);
  replaceClock(process.hrtime, "bigint", (now) => BigInt(now) * 1_000_000n);
  replaceClock(process, "hrtime", (now, [seconds, nanos] = [0, 0]) => {
    const millis = now - seconds * 1000 - nanos / 1e6;
    return [Math.floor(millis / 1000), (millis % 1000) * 1e6];
  });
  Object.defineProperty(performance, "timeOrigin", { value: 0 });
  const { mark: markAt, measure } = performance;
  performance.mark = (name, options) => markAt.call(performance, name, { startTime: clock.read(), ...options });
  performance.measure = (/** @type {string} */ name, /** @type {any} */ start, /** @type {any} */ end) =>
    Reflect.apply(measure, performance, typeof start === "string" && !end ? [name, { start, end: clock.read() }] : [name, start, end]);

  takeOverRealm(globalThis);
  // All code that enters a context of node:vm comes this way.
  const { runInContext } = Script.prototype;
  const ownGlobal = new Script("globalThis");
  const entered = new WeakSet();
  Script.prototype.runInContext = function (sandbox, options) {
    if (!entered.has(sandbox)) takeOverRealm(runInContext.call(ownGlobal, sandbox));
    entered.add(sandbox);
    return runInContext.call(this, sandbox, options);
  };
}

/** Replaces the clocks of which each context has its own. @param {typeof globalThis} realm */
function takeOverRealm(realm) {
  const { Date, Intl, Temporal } = /** @type {typeof globalThis & {Temporal?: any}} */ (realm);
  if (realm !== globalThis && Date === globalThis.Date) return; // it has been handed those of this one
  replaceClock(Date, "now", (now) => now);
  replace(realm, "Date", (original) => {
    return (Date.prototype.constructor = new Proxy(original, {
      construct: (target, given, made) => Reflect.construct(target, given.length ? given : [clock.read()], made),
      apply: () => String(new original(clock.read())),
    }));
  });

  const formats = Intl.DateTimeFormat.prototype;
  const { format, formatToParts } = Object.getOwnPropertyDescriptors(formats);
  Object.defineProperty(formats, "format", {
    get() {
      return (/** @type {unknown} */ date = clock.read()) => /** @type {any} */ (format.get).call(this)(date);
    },
  });
  formats.formatToParts = function (date = clock.read()) {
    return Reflect.apply(/** @type {Function} */ (formatToParts.value), this, [date]);
  };

  if (!Temporal) return;
  const zoned = (/** @type {number} */ now, zone = new Intl.DateTimeFormat().resolvedOptions().timeZone) => Temporal.Instant.fromEpochMilliseconds(now).toZonedDateTimeISO(zone);
  replaceClock(Temporal.Now, "zonedDateTimeISO", zoned);
  replaceClock(Temporal.Now, "instant", (now) => zoned(now).toInstant());
  for (const part of ["Date", "Time", "DateTime"]) replaceClock(Temporal.Now, `plain${part}ISO`, (now, zone) => zoned(now, zone)[`toPlain${part}`]());
}

/** The classes and connections of SQLite that have been seen to. @type {WeakSet<object>} */
const timedDatabases = new WeakSet();

/** Replaces the functions of time in better-sqlite3 and node:sqlite, so that 'now' is the gate's. */
function takeOverSQLite() {
  const classes = Object.keys(require.cache).filter((file) => /better-sqlite3.lib.database\.js$/.test(file)).map((file) => require(file));
  if (/** @type {any} */ (process).moduleLoadList.includes("NativeModule sqlite")) classes.push(require("node:sqlite").DatabaseSync);
  for (const Database of classes.filter((each) => !timedDatabases.has(each))) {
    const spare = new Database(":memory:");
    timedDatabases.add(Database).add(spare);
    /** @type {(name: string) => (...given: unknown[]) => unknown} */
    const evaluate = (name) => (...given) => {
      const first = name === "strftime" ? 1 : 0; // its first argument is a format
      if (given.length === first || /^subsec/.test(String(given[first]))) given.splice(first, 0, "now");
      const values = given.map((value) => (/^now$/i.test(String(value)) ? 2440587.5 + clock.read() / DAY : value));
      const { value, type } = spare.prepare(`select value, typeof(value) type from (select ${name}(${values.map(() => "?")}) value)`).get(...values);
      return type === "integer" ? BigInt(value) : value;
    };
    const giveClock = (/** @type {any} */ database) => {
      if (timedDatabases.has(database) || !(database.open === true || database.isOpen)) return;
      timedDatabases.add(database);
      for (const name of ["date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"]) {
        database.function(name, { varargs: true, deterministic: true }, evaluate(name));
      }
      for (const [name, like] of [["date", "date"], ["time", "time"], ["timestamp", "datetime"]]) database.function(`current_${name}`, {}, evaluate(like));
    };
    // Statements that were prepared before now must get it too. Node keeps an instance of its own class that is not safe to touch.
    const made = "transaction" in Database.prototype ? lens.instances(Database.prototype) : [...modules.paths.keys()];
    made.filter((each) => each instanceof Database).forEach(giveClock);
    for (const name of ["prepare", "exec"]) {
      const original = Database.prototype[name];
      Database.prototype[name] = function (/** @type {unknown[]} */ ...given) {
        giveClock(this);
        return original.apply(this, given);
      };
    }
  }
}

// ---- Timers ----

/** The places that set timers of a random length. @type {Set<string>} */
const jittery = new Set();

/** No timer takes real time. A call's short one fires when fencesim resumes the call, and any other by the clock. */
function takeOverTimers() {
  /** @type {(repeats: boolean, delayed: boolean) => (start: Function) => Function} */
  const setter = (repeats, delayed) => (start) => {
    /** @type {(callback: Function, ...rest: any[]) => unknown} */
    const set = (callback, ...rest) => {
      const delay = delayed ? Number(rest[0]) || 0 : 0;
      const run = () => callback(...rest.slice(delayed ? 1 : 0));
      return setTimer(set, { run, callback, delay }, repeats, () => start(callback, ...rest));
    };
    return Object.defineProperty(set, promisify.custom, { get: () => (delayed ? timerPromises.setTimeout : timerPromises.setImmediate) });
  };
  /** @type {(clear: Function) => Function} */
  const clearer = (clear) => (/** @type {any} */ timer) => (timer?.cancel ? timer.cancel() : clear(timer));
  for (const holder of [globalThis, timers]) {
    replace(holder, "setTimeout", setter(false, true));
    replace(holder, "setInterval", setter(true, true));
    replace(holder, "setImmediate", setter(false, false));
    for (const name of ["clearTimeout", "clearInterval", "clearImmediate"]) Object.assign(holder, { [name]: clearer(Reflect.get(real, name)) });
  }

  const { random } = Math;
  Math.random = () => {
    const call = context.getStore();
    if (call) call.drew = true;
    return random();
  };

  const sleep = timerPromises.setTimeout;
  /** @type {(callee: Function, delay: unknown, value: unknown, options?: import("node:timers").TimerOptions) => Promise<unknown>} */
  const wait = (callee, delay, value, options) => {
    /** @type {(value: unknown) => void} */
    let resolve = () => {};
    const promise = new Promise((settle) => (resolve = settle));
    const waitReally = () => resolve(sleep(Number(delay) || 0, value, options)); // it also rejects for a signal that is aborted
    if (options?.signal?.aborted) waitReally();
    else {
      const run = () => {
        options?.signal?.removeEventListener("abort", abort);
        resolve(value);
      };
      const timer = setTimer(callee, { run, delay: Number(delay) || 0 }, false, waitReally);
      const abort = () => {
        timer.cancel();
        waitReally();
      };
      if (timer) options?.signal?.addEventListener("abort", abort, { once: true });
    }
    return promise;
  };
  /** @type {Record<string, (...given: any[]) => unknown>} */
  const promised = {
    setTimeout: (delay, value, options) => wait(promised.setTimeout, delay, value, options),
    setImmediate: (value, options) => wait(promised.setImmediate, 0, value, options),
    setInterval(delay, value, options) {
      const next = () => realThen.call(wait(next, delay, value, options), () => ({ value, done: false }));
      return { [Symbol.asyncIterator]: () => ({ next }), next };
    },
    wait: (delay, options) => wait(promised.wait, delay, undefined, options),
    yield: () => wait(promised.yield, 0, undefined),
  };
  for (const name of Object.keys(promised)) replace(name in timerPromises ? timerPromises : timerPromises.scheduler, name, () => promised[name]);

  replace(AbortSignal, "timeout", (original) => {
    /** @param {number} delay */
    const timeout = (delay) => {
      const controller = new AbortController();
      const run = () => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
      const made = setTimer(timeout, { run, delay }, false, () => original(delay));
      return made instanceof AbortSignal ? made : controller.signal;
    };
    return timeout;
  });
}

/** @typedef {{delay: number, run: () => void}} Limit */

/**
 * Takes over a client library's timer if it is the timeout of a statement. One outside any call never runs out.
 * @type {(call: Call | undefined, callee: Function, limit: Limit) => object | undefined}
 */
function setLimit(call, callee, limit) {
  const callers = callersOf(callee, 4).map((frame) => `${frame.getFileName()} ${frame.getFunctionName()}\n`);
  const [setter] = callers.join("").match(LIMITS) ?? [];
  if (!setter) return undefined;
  if (setter.includes("SocketTimeout")) limit.run = missTimeout;
  call?.limits.add(limit);
  const timer = { cancel: () => call?.limits.delete(limit), ref: () => timer, unref: () => timer, refresh: () => timer };
  return timer;
}

/** Stands in for a timeout that all the calls of a connection share, and that goes by the real time. */
function missTimeout() {
  gap ??= "a client has socketTimeout or rejectInFlight, which fencesim cannot fire; check with a timeout of your own in its place, or set faults.timeouts=0";
}

/** node-redis has one timer for all its commands. It only ends one that has been sent if rejectInFlight says so. */
function watchNodeRedis() {
  for (const file of Object.keys(require.cache).filter((each) => /@redis.client.*command-deadlines\.js$/.test(each))) {
    const { prototype } = require(file).CommandDeadlines;
    const { add } = prototype;
    prototype.add = function (/** @type {any} */ command, /** @type {number} */ delay, /** @type {unknown} */ node) {
      if (command.rejectInFlight) context.getStore()?.limits.add({ delay, run: missTimeout });
      return add.call(this, command, delay, node);
    };
  }
}

/**
 * Sets a timer for whoever called `callee`, or has `startReal` set a real one if that code keeps the real time.
 * @type {(callee: Function, work: {run: () => void, delay: number, callback?: Function}, repeats: boolean, startReal: () => any) => any}
 */
function setTimer(callee, { run, delay, callback }, repeats, startReal) {
  const call = context.getStore();
  const { file, line } = callerOf(callee);
  const own = isOwnFile(file);
  const site = own ? `${nameOf(file)}:${line}` : nameOf(file);
  const long = delay > SHORT || repeats;
  if (!isTimedFile(file)) return (STORE && setLimit(call, callee, { delay, run })) || startReal();
  if (!lens) return startReal();
  if ((!call || call.over) && (own ? long || !STORE : repeats)) {
    gap ??= `the timer at ${site} is set outside any call, where fencesim cannot order it; set it in the function that you give serve`;
  }
  const isBackoffOrTimeout = STORE && !own && !repeats && call && (call.drew || (call.number > 0 && delay > UPKEEP));
  if (isBackoffOrTimeout && call.abandoned) { // It might try again for ever.
    call.reply ??= {};
    return real.setTimeout(() => {});
  }
  // Any other short timer of a library mostly waits for input, unless it is set in the middle of a step.
  if (!call || call.over || (!own && !long && !isBackoffOrTimeout && (STORE || loop.resumed !== call))) {
    const timer = startReal();
    if (timer?._onTimeout && !repeats) clock.addStray(timer);
    return timer;
  }

  if (own || isBackoffOrTimeout) call.noteOwnCode();
  // A call that polls the clock waits for any change.
  const polls = call.readClock && !call.drew && delay <= SHORT && ++call.polls > POLLS;
  // A delay with jitter would never repeat, so it counts as short. A whole number of seconds is seldom one.
  if (call.drew && delay % 1000) jittery.add(site);
  const jitters = call.drew && jittery.has(site);
  call.readClock = call.drew = false;
  const fire = () => {
    if (repeats) timer.refresh();
    run();
  };
  const task = { run: fire, site, delay, jitters, order: ++loop.order, callback, reply: polls ? { blocked: true } : undefined };
  /** The real timer that has taken its place. @type {NodeJS.Timeout | undefined} */
  let upkeep;
  const timer = {
    cancel() {
      call.drop(task);
      real.clearTimeout(upkeep);
    },
    close: () => timer.cancel(),
    ref: () => timer,
    unref() {
      if (!own && !repeats && delay <= UPKEEP) {
        timer.cancel();
        upkeep = startReal().unref();
        clock.addStray(upkeep);
      }
      return timer;
    },
    hasRef: () => true,
    refresh() {
      call.drop(task);
      task.delay = delay;
      // What makes or restarts the gate has no other call to wait for, so its own sleeps take no time.
      if (call.over || (delay > SHORT && !jitters && (call.number || (STORE && !own)))) clock.set(call, task);
      else call.timers.push(task);
      loop.stir();
      return timer;
    },
  };
  return timer.refresh();
}

// ---- Other clocks ----

/**
 * No jump moves the clock of another process, of a thread, of a server that is no store, or of an addon. Nothing
 * shows whether such a clock decides anything, so only the user's word lets a gate that reaches one pass.
 * @type {(what: string, remedy?: string) => void}
 */
function otherClock(what, remedy = "take the time from Date.now()") {
  if (process.env.FENCESIM_REAL_CLOCK) return;
  gap ??= `${what}, whose clock no jump moves; ${remedy}, or state with --real-clock that time decides nothing there`;
}

/** The packages whose processes, threads and addons only compile, log or compute, or get the gate's clock. */
const BYSTANDERS =
  /node_modules.(esbuild|tsx|@swc|@rollup|fsevents|thread-stream|@sentry[\w-]*|@datadog|better-sqlite3|bcrypt|argon2|@node-rs|sharp|@img|@?msgpackr-extract|bufferutil|utf-8-validate)[\\/]/;

/**
 * Tells `see` of each call of a function that is not a bystander's, with the nearest file outside Node that has led to it.
 * @type {(holder: any, name: string, see: (file: string, given: any[], self: any) => void) => void}
 */
function spy(holder, name, see) {
  const original = holder[name];
  /** @this {unknown} @param {unknown[]} given */
  function spying(...given) {
    const files = callersOf(spying, 16).map((frame) => frame.getFileName() ?? "node:");
    const file = files.find((each) => !each.startsWith("node:") && each !== import.meta.url) ?? "";
    if (!BYSTANDERS.test(file)) see(file, given, this);
    return new.target ? Reflect.construct(original, given, new.target) : original.apply(this, given);
  }
  spying.prototype = original.prototype;
  holder[name] = Object.setPrototypeOf(spying, original);
}

/** Watches for the processes, threads, connections and addons that the gate reaches. */
class Others {
  /** The gate has been made. A process that helps with that only counts if it goes on running. */
  made = false;
  /** @type {{file: string, child: import("node:child_process").ChildProcess}[]} */
  early = [];

  watch() {
    if (process.getActiveResourcesInfo().some((name) => name === "ProcessWrap" || name === "MessagePort")) {
      otherClock("a module has started a process or a thread", IMPORT_FIRST);
    }
    const starts = (/** @type {string} */ file) => {
      if (this.made && context.getStore()?.name !== "newGate") otherClock(`${nameOf(file)} starts a process`);
    };
    for (const name of ["spawnSync", "execSync", "execFileSync"]) spy(processes, name, starts);
    spy(processes.ChildProcess.prototype, "spawn", (file, _, child) => (this.made ? starts(file) : this.early.push({ file, child })));
    spy(threads, "Worker", (file) => {
      if (isOwnFile(file) || /node_modules.(piscina|tinypool|workerpool)/.test(file)) {
        gap ??= `${nameOf(file)} starts a worker thread, which fencesim cannot order; run that work from background()`;
      } else if (file) otherClock(`${nameOf(file)} starts a worker thread`);
    });
    spy(Socket.prototype, "connect", (file, given) => this.checkPeer(nameOf(file), addressIn(given)));
    spy(process, "dlopen", (_, [, file]) => this.checkAddon(file));
  }

  /** @type {(who: string, address: string) => void} */
  checkPeer(who, address) {
    if (!isStore(address)) otherClock(`${who || "the gate"} connects to a server`, "name it with --store");
  }

  /** @param {string} file */
  checkAddon(file) {
    const servesStore = STORE && /prisma|libpq/.test(file);
    if (!BYSTANDERS.test(file) && !servesStore) otherClock(`the gate uses native code (${nameOf(file)})`);
  }

  /** Looks at what is there once the gate has been made. Some of that may be older than this module. */
  lookAround() {
    this.made = true;
    for (const { file, child } of this.early) {
      if (child.exitCode === null && !child.signalCode) otherClock(`${nameOf(file)} keeps a process running`);
    }
    for (const handle of /** @type {any} */ (process)._getActiveHandles()) {
      if (handle instanceof Socket && handle.remotePort) this.checkPeer("", String(handle.remotePort));
    }
    for (const file of Object.keys(require.cache)) if (file.endsWith(".node")) this.checkAddon(file);
  }
}

const others = new Others();

/** Under fencesim this runs when the module is imported, and otherwise in serve(). */
function takeOverTime() {
  if (clock.replaced.has(real.dateNow)) return;
  takeOverClocks();
  takeOverTimers();
  others.watch();
  syncBuiltinESMExports();
}

// ---- A gate's own terms ----

/** The names that a gate may give the method for each of its own promises. @type {Record<string, string[]>} */
const PROMISES = { invariant: ["invariant"], at_rest: ["atRest", "at_rest"] };

/** Two names share one of these if a letter was added, lost, changed or moved, or "check" put in front. @param {string} name */
function slips(name) {
  const plain = name.toLowerCase().replaceAll("_", "").replace(/^check/, "");
  return [plain, ...[...plain].map((_, i) => plain.slice(0, i) + plain.slice(i + 1))];
}

/** @type {(object: any) => string[]} */
const namesIn = (object) =>
  object && object !== Object.prototype && object !== Function.prototype ? [...Object.getOwnPropertyNames(object), ...namesIn(Object.getPrototypeOf(object))] : [];

/** Returns a gate's promises and actions, and finds what is meant as one but would never be run. @param {any} gate */
function ownTerms(gate) {
  const actions = gate.actions ?? gate.constructor?.actions ?? [];
  if (!Array.isArray(actions)) throw new TypeError('actions must be an array of the names of methods, such as ["renew"]');
  const promises = Object.keys(PROMISES).filter((op) => PROMISES[op].some((name) => name in gate));
  const methods = Object.values(PROMISES).flat().filter((name) => name in gate);
  for (const name of [...methods, ...actions]) {
    if (typeof gate[name] !== "function") throw new TypeError(`the gate's ${name} would never be run: it must be a method`);
  }
  const missing = Object.keys(PROMISES).filter((op) => !promises.includes(op)).map((op) => PROMISES[op][0]);
  for (const holder of [gate, gate.constructor === Object ? {} : (gate.constructor ?? {})]) {
    for (const name of namesIn(holder).filter((each) => !each.startsWith("_"))) {
      const meant = [...missing, ...(actions.length ? [] : ["actions"])].find((each) => slips(name).some((slip) => slips(each).includes(slip)));
      const fits = meant === "actions" ? Array.isArray(holder[name]) && holder[name].some((each) => each in gate) : meant && typeof holder[name] === "function";
      if (fits) gap ??= `the gate's ${name} is never used: make it the instance's ${meant}, or call it something else if it is not meant as that`;
    }
  }
  return { promises, actions: actions.length ? actions : undefined };
}

// ---- The server ----

/** More sockets than a pool that lasts is likely to open. */
const HIDDEN_SOCKETS = 16;

/** @typedef {{op: string, call: number, choice?: number, attempt: string, generation: number, hash: string, label: string, name?: string, ms?: number, now?: number}} Request */

/** What the gate replied after one history. It is remembered to save working out `saw` again. @typedef {{saw?: string, next: Map<string, History>}} History */

/** Answers fencesim's requests with one gate. */
class Server {
  /** @type {ReturnType<typeof ownTerms> | undefined} */
  own;
  /** @type {any} */
  gate;
  /** @type {Map<number, Call>} */
  calls = new Map();
  /** The calls that wait for a promise of another, the longest waiting first. @type {Set<Call>} */
  queue = new Set();
  /** @type {History} */
  root = { next: new Map() };
  history = this.root;
  remembered = 0;
  /** Ends the current wait of until(). */
  wake = () => {};

  /** @param {() => Gate | Promise<Gate>} newGate */
  constructor(newGate) {
    this.newGate = newGate;
  }

  /** Returns the reply to a request. With a store, a call writes its own when it is ready. @param {string} line */
  async answer(line) {
    /** @type {Request} */
    const request = JSON.parse(line);
    if (request.op === "overdue") return text({ paused: this.calls.get(request.call)?.ready.some((task) => task.delay) }, undefined);
    if (request.op === "patience") return text({ timers: this.calls.get(request.call)?.patience().map(({ delay }) => delay) }, undefined);
    try {
      const reply = await (request.call ? this.step(request, line) : this.manage(request));
      return reply ? text(reply, request.call) : "";
    } catch (error) {
      return text(broke(error), request.call);
    }
  }

  /** @param {Request} request @returns {Promise<unknown>} */
  async manage({ op, attempt, generation, ms = 0, now }) {
    if (op === "read") {
      const record = this.gate.read(attempt, generation);
      return new Picture(true).of(isUnfinished(record) ? await finish(record) : record, "read") ?? {};
    }
    if (op === "dump") return { state: await this.dump(), timers: [...clock.timers.values()].map(({ due }) => due - clock.now) };
    if (op === "advance") return this.jump(ms, now);
    if (op in PROMISES) return this.hold(op);
    if (op === "settle") await this.settle();
    else if (op === "abandon") await this.abandon();
    else if (op === "reset") return this.reset();
    else if (op !== "restart") return { error: `the helper does not know the op ${op}` };
    else if (!this.gate.restart && !STORE) return { unsupported: true };
    else {
      this.extend(op);
      await this.abandon();
      // The timers die with the process, and only those that made the gate would be set again.
      for (const [task, { call }] of clock.timers) if (!call.lasts || !this.gate.restart) clock.timers.delete(task);
      return this.gate.restart ? this.whole(op, () => this.gate.restart()) : this.rebuild();
    }
    return {};
  }

  /** Moves the clock. A timer that is due goes to its call if that is unfinished, and otherwise runs to its end. @type {(ms: number, unix?: number) => Promise<Reply>} */
  async jump(ms, unix = clock.unix + ms) {
    if (!STORE) this.extend(`advance ${ms}`);
    clock.unix = unix;
    clock.now += ms;
    if (ms) clock.runStrays(Math.abs(ms));
    const due = [...clock.timers].filter(([, timer]) => timer.due <= clock.now).sort(([, a], [, b]) => a.due - b.due);
    const held = due.length && this.calls.size ? this.objects() : [];
    for (const [task, { call }] of due) {
      if (!clock.timers.has(task)) continue;
      call.drop(task);
      if (!call.over) call.ready.push(Object.assign(task, { order: ++loop.order }));
      clock.ringing = call;
      const reply = call.over ? await this.whole(call.name, () => task.run(0), call.lasts) : {};
      clock.ringing = undefined;
      if (reply.error) return reply;
    }
    const kept = new Set(held.length ? this.objects() : []);
    for (const call of this.calls.values()) call.dropped.push(...held.filter((object) => !kept.has(object)));
    return { did: due.map(([task]) => `the timer at ${task.site} runs out`).join("; ") };
  }

  /** Runs a promise of the gate's own. Neither a result nor a console.assert may stand in for a throw, and pass. @param {string} op */
  async hold(op) {
    const { assert } = console;
    console.assert = (value, ...words) => ok(value, words.join(" ") || "console.assert failed");
    try {
      for (const name of PROMISES[op].filter((each) => each in this.gate)) {
        const result = await finish(this.gate[name]());
        if (result !== undefined && result !== true) return { broken: `it returned ${inspect(result)}` };
      }
      return {};
    } catch (error) {
      return { broken: String(error).replace(/\s+/g, " ") };
    } finally {
      console.assert = assert;
    }
  }

  /** @param {string} line */
  extend(line) {
    const known = this.history.next.get(line);
    /** @type {History} */
    const history = known ?? { next: new Map() };
    this.history.next.set(line, history);
    this.history = history;
    this.remembered += known ? 0 : 1;
    return history;
  }

  // Calls

  /** @type {(request: Request, line: string) => Promise<Reply | undefined>} */
  async step(request, line) {
    const { call: number, attempt, generation, hash, label } = request;
    const op = request.name ?? request.op;
    if (op === "background" && !this.gate.background) return { unsupported: true };
    const waiter = request.op === "time_out" && this.calls.get(number);
    if (waiter) return void loop.enter(waiter, () => waiter.giveUp());
    const call = (op === "resume" && this.calls.get(number)) || new Call(number, [op, attempt, generation, hash, label].join(" ").trim());
    this.calls.set(number, call);
    const method = () => this.gate[op](...[attempt, generation, hash, label].filter((given) => given !== undefined));
    const word = (/** @type {unknown} */ result) => (op === "label" ? { result } : op === "seal" ? { auths: result } : {});
    const move = () => (op === "resume" ? call.resume(request.choice ?? 0) : call.start(method, word));
    if (STORE) return void loop.enter(call, move);

    const history = this.extend(line);
    const endWatch = history.saw === undefined ? await this.watch() : undefined;
    let read;
    const reply = await this.advance(call, move, endWatch && (() => (read = endWatch())));
    if (call.over) this.calls.delete(number);
    if (reply.blocked && !call.ready.length) this.queue.add(call);
    else this.queue.delete(call);
    // The place is part of it, since a lock that the dump cannot see may have sent the call another way.
    history.saw ??= call.over ? "" : createHash("sha1").update(JSON.stringify([read, reply])).digest("base64");
    return call.over ? reply : { ...reply, saw: history.saw };
  }

  /** Starts to record what a step reads, until the result is called. Of a dump that the user makes, all counts as read. */
  async watch() {
    if (this.gate.dump) {
      const dump = await this.dump();
      return () => dump;
    }
    // An object of a module needs no watching while it is as it was at first, since the step that finds it changed says so.
    const picture = new Picture();
    this.memory(picture);
    const reads = new Reads(picture);
    return () => reads.end();
  }

  /** Takes one step when there is no store. @type {(call: Call, move: () => void, after?: () => void) => Promise<Reply>} */
  async advance(call, move, after) {
    loop.enter(call, move);
    await loop.drained();
    loop.resumed = undefined;
    after?.();
    if (!call.reply && !call.offered && (!call.ready.length || loop.hasRequests())) {
      const before = after && !this.gate.dump && JSON.stringify(this.memory(new Picture()));
      await loop.input(call, this.calls.size < 2);
      if (before && before !== JSON.stringify(this.memory(new Picture()))) {
        gap ??= `a callback changed the gate while a call waited at ${call.site}, where fencesim cannot pause it; await a promise first`;
      }
    }
    loop.running = undefined;
    if (call.number) call.armTimeouts();
    return call.status();
  }

  /**
   * Writes the replies of the calls that have ended or paused, when there is a store. A client may put its
   * write off by a turn, so a call is only known to wait for a timer once the event loop has settled.
   */
  report(settled = false) {
    loop.resumed = undefined;
    for (const call of this.calls.values()) {
      call.armTimeouts();
      const sleeps = !call.hasEnded() && !call.ready.length;
      if (call.held || call.abandoned || (call.asks && !call.reply) || (sleeps && !call.timers.length && !clock.owes(call))) continue;
      if (sleeps && !settled) {
        this.settle();
        continue;
      }
      // It may wait for a connection that is being made in another's name.
      if (sleeps && loop.askers().some((asker) => !asker || asker.abandoned || (asker.over && !asker.timedOut))) continue;
      call.held = true;
      writeFileSync(1, text(call.status(), call.number));
      if (call.over) this.calls.delete(call.number);
    }
  }

  /** Waits until nothing can run without further input. */
  async settle() {
    const turnOnce = () => new Promise((resolve) => real.setImmediate(resolve));
    for (let turn = -1; turn !== loop.turn || loop.draining || loop.hasRequests(); ) {
      turn = loop.turn;
      await turnOnce();
      await turnOnce();
    }
    if (STORE) this.report(true);
  }

  /** Runs a restart, a constructor or a timer to its end, through all its pauses. @type {(name: string, method: () => unknown, lasts?: boolean, take?: (result: unknown) => unknown) => Promise<Reply>} */
  async whole(name, method, lasts = false, take = () => {}) {
    const call = Object.assign(new Call(0, name), { lasts });
    let move = () => call.start(method, (result) => (take(result), {}));
    for (let steps = 0; steps < 10_000; steps++) {
      if (STORE) {
        loop.enter(call, move);
        await this.until(() => call.next().length > 0 || (call.reply && (!call.waits || call.timers.length)), Infinity);
      } else if ((await this.advance(call, move)).blocked) break;
      if (call.reply && (call.over || !call.ready.length)) return call.end(call.reply);
      move = () => call.resume(0);
    }
    return { error: `${name} waits for something that never happens` };
  }

  /** Waits, with a store, for something that a call does. @type {(holds: () => unknown, limit: number) => Promise<void>} */
  async until(holds, limit) {
    const started = real.now();
    do {
      await new Promise((resolve) => {
        this.wake = () => resolve(undefined);
        real.setTimeout(resolve, GRACE).unref();
      });
    } while (!holds() && real.now() - started < limit);
  }

  // Dumps

  /** @param {Picture} picture */
  memory(picture) {
    const gate = picture.of(this.gate, "gate");
    const changed = modules.changedObjects();
    /** @type {(list: typeof changed) => [string, unknown][]} */
    const entries = (list) => list.map(({ path, object }) => [path, typeof object === "function" ? { ...object } : object]);
    const variables = modules.changedVariables();
    const changes = [...entries(changed), ...variables];
    // Reads cannot watch variables, nor the static fields of classes.
    picture.hide(new Picture().fields([...variables, ...entries(changed.filter(({ object }) => typeof object === "function"))], "modules"));
    return changes.length ? { gate, modules: picture.fields(changes, "modules") } : gate;
  }

  objects() {
    const picture = new Picture();
    if (!this.gate.dump) this.memory(picture);
    return [...picture.paths.keys()];
  }

  async dump() {
    const picture = new Picture(Boolean(this.gate.dump));
    const memory = (this.gate.dump ? picture.of(await finish(this.gate.dump()), "dump") : this.memory(picture)) ?? null;
    if (!STORE && !this.gate.dump && (picture.clients.length || modules.hasClients)) {
      gap ??= `the dump cannot see what the gate's ${picture.clients[0]?.constructor.name ?? "client"} reaches; name a store with --store, or return it from dump()`;
    }
    /** @type {Record<string, number[]>} */
    const waiting = {};
    [...this.queue].forEach((call, place) => (waiting[call.name] ??= []).push(place));
    const whole = this.queue.size < 2 ? memory : { memory, waiting };
    const holders = [...this.calls.values()].filter((call) => call.dropped.length);
    const unfinished = [...clock.picture(picture), ...holders.map((call) => call.name + new Picture().key(call.dropped)).sort()];
    return unfinished.length ? { memory: whole, "~unfinished": unfinished } : whole;
  }

  // Resets and restarts

  async reset() {
    if (this.remembered > 1 << 18) {
      this.root = { next: new Map() };
      this.remembered = 0;
    }
    this.history = this.root;
    await this.abandon();
    clock.runStrays(SHORT);
    clock.unix = START;
    clock.now = 0;
    clock.timers.clear();
    const reply = await this.rebuild();
    if (reply.error) return reply;
    if (!this.own) takeOverSQLite(); // an ORM may have loaded it only now
    if (!this.own) watchNodeRedis();
    if (!this.own) others.lookAround();
    this.own ??= ownTerms(this.gate);
    return { can: ["choose", "clock", ...(STORE ? ["overlap", "settle", "abandon", "overdue", "time_out"] : []), ...this.own.promises], actions: this.own.actions };
  }

  /** With a store, the calls unwind, so that they hand their connections back. Without, they just stop. */
  async abandon() {
    const calls = [...this.calls.values()];
    this.calls.clear();
    this.queue.clear();
    for (const call of calls) call.abandoned = true;
    if (!STORE) return;
    // A call that sleeps is woken, so that it can unwind.
    for (const [task, { call }] of clock.timers) {
      if (call.abandoned && clock.timers.delete(task) && !call.asks) call.ready.push(task);
    }
    // They unwind together, since one may wait for the connection that another hands back.
    const open = () => calls.filter((call) => !call.hasEnded() || loop.askers().includes(call));
    for (let steps = 0; open().length && steps < 100; steps++) {
      const before = open().length;
      for (const call of open()) if (call.next().length) loop.enter(call, () => call.next().forEach(() => call.resume(0)));
      const moved = () => open().length < before || open().some((call) => call.next().length);
      await this.until(moved, GRACE);
      if (!moved() && !open().some((call) => call.asks)) break;
    }
    for (const call of calls) call.over = true;
  }

  /** Builds the gate afresh, with the user's modules as they were at first. */
  async rebuild() {
    if (STORE && this.gate) this.disconnect();
    const restores = STORE || !this.gate?.dump;
    if (restores) modules.restore();
    const reply = await this.whole("newGate", this.newGate, true, (gate) => (this.gate = gate));
    for (const [path] of STORE ? modules.changedVariables() : []) {
      gap ??= `a restart cannot put back the variable ${path}; keep it in a field of the gate`;
    }
    return reply;
  }

  disconnect() {
    const picture = new Picture();
    this.memory(picture);
    for (const client of picture.clients.filter((each) => !modules.paths.has(each) && !(each instanceof Socket))) {
      const closer = CLOSERS.find((name) => name in client) ?? "";
      realThen.call(finish(null).then(() => client[closer]()), undefined, () => {});
    }
    // The gate may have dropped a client without closing it, which would then reconnect if it heard of this.
    // A module's library may hide a client too, so sockets with no known owner are left until they pile up.
    const dropped = !modules.hasClients && (picture.clients.length || loop.sockets.size > HIDDEN_SOCKETS);
    for (const socket of dropped ? loop.sockets : []) {
      if (loop.earlySockets.has(socket)) continue;
      loop.sockets.delete(socket);
      socket.removeAllListeners().on("error", () => {}).destroy();
    }
  }
}

/** @type {(reply: any, call: number | undefined) => string} */
const text = (reply, call) => {
  const { used } = clock;
  clock.used = false;
  return JSON.stringify(gap || STORE || used ? { ...reply, gap, call: STORE ? call : undefined, clock: used || undefined } : reply) + "\n";
};

/**
 * Answers requests until standard input ends.
 * @param {() => Gate | Promise<Gate>} newGate returns an empty gate
 */
export async function serve(newGate) {
  // What the gate logs must not be taken for a reply. A call that a crash has cut off would log nothing.
  /** @type {import("node:stream").WritableOptions["write"]} */
  const write = (chunk, _, done) => {
    if (!context.getStore()?.abandoned) process.stderr.write(chunk);
    done();
  };
  globalThis.console = new Console(new Writable({ write }));
  // Any look at standard output makes it non-blocking, and a reply would then fail on a full pipe.
  /** @type {any} */ (process.stdout)._handle?.setBlocking(true);
  const server = new Server(newGate);
  await server.settle(); // Node may still be closing the files of modules
  takeOverTime();
  lens = new Lens();
  clock.checkTimers();
  modules.adopt(newGate, "newGate");
  takeOverSQLite();
  takeOverPromises();
  await (STORE ? serveWithStore(server) : serveAlone(server));
  process.exit();
}

/** Nothing needs to run between requests, and plain reads and writes are much faster than streams. @param {Server} server */
async function serveAlone(server) {
  // Importing node:process opens standard input, which makes it non-blocking.
  /** @type {any} */ (process.stdin)._handle?.setBlocking(true);
  const received = Buffer.alloc(1 << 16);
  let rest = "";
  for (let size = readSync(0, received); size > 0; size = readSync(0, received)) {
    const lines = (rest + received.toString("latin1", 0, size)).split("\n");
    rest = lines.pop() ?? "";
    let replies = "";
    for (const line of lines) {
      replies += await server.answer(line);
      clock.runStrays(UPKEEP);
    }
    writeFileSync(1, replies);
  }
}

/** @param {Server} server */
async function serveWithStore(server) {
  watchSockets();
  loop.onDrained = () => {
    server.report();
    server.wake();
  };
  process.on("uncaughtException", (/** @type {NodeJS.ErrnoException} */ error) => {
    // A restart cuts connections, and a client with no listener for that would end the process.
    if (/ECONNRESET|EPIPE|57P01|Connection (terminated|is closed)|abandoned by/.test(`${error.code} ${error.message}`)) return;
    console.error(error);
    process.exit(1);
  });
  for await (const line of createInterface({ input: process.stdin })) writeFileSync(1, await server.answer(line));
}

// Under fencesim the clocks are replaced at once, so that the modules which are imported next never see the real ones.
if (process.env.FENCESIM) takeOverTime();
delete process.env.FENCESIM;
