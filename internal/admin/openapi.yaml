openapi: 3.1.0
info:
  title: Weir admin API
  version: "1"
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: |
    Clients' values travel in request bodies, never in URLs, and answers show
    them masked. A row that names a client has a `ref`, which any replica
    accepts in place of the descriptor or value.

    A body is JSON of at most 1 MiB and 50,000 tokens, sent as `application/json`. Every change
    needs a `reason` and a read-write token, and goes into the audit log.
servers:
  - url: /api/v1
security:
  - token: []
  - {} # a listener without tokens, which serves loopback only
paths:
  /whoami:
    get:
      operationId: whoami
      summary: Who is asking, and which replica answers
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Identity"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /clients/lookup:
    post:
      operationId: lookUp
      summary: A client's buckets, and why; spends nothing, and a read-only token may ask
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LookupRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Lookup"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /clients/reveal:
    post:
      operationId: reveal
      summary: A client's values whole; needs a read-write token, and goes into the audit log
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RevealRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Revealed"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /clients/reset:
    post:
      operationId: reset
      summary: Fill a client's buckets
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ResetRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Reset"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /clients/grant:
    post:
      operationId: grant
      summary: Give a client extra tokens
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/GrantRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Entries"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /entries:
    get:
      operationId: listEntries
      summary: Overrides, grants, list and tier entries
      parameters:
        - {name: kind, in: query, schema: {type: string}, description: "Only these kinds, with commas between"}
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Entries"}}}}
        default: {$ref: "#/components/responses/Failure"}
    post:
      operationId: addEntries
      summary: Add one entry or many
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AddRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Entries"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /entries/remove:
    post:
      operationId: removeEntries
      summary: Remove one entry or many, of any kind
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RemoveRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Removed"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /entries/export:
    get:
      operationId: exportEntries
      summary: The entries as a rule file, to move into git; a 503 until the replica has read them
      parameters:
        - $ref: "#/components/parameters/domain"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Export"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /bans:
    get:
      operationId: listBans
      summary: The bans in force
      parameters:
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Bans"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /bans/lift:
    post:
      operationId: liftBans
      summary: Lift one ban or many
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RemoveRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Removed"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /traffic:
    get:
      operationId: traffic
      summary: Allowed and refused requests over time
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Traffic"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /top:
    get:
      operationId: top
      summary: The clients that spend most, are refused most, or are closest to their limit
      parameters:
        - {name: by, in: query, schema: {type: string, enum: [consumed, refused, closest], default: consumed}, description: The order}
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ranking"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /tenants:
    get:
      operationId: tenants
      summary: Usage per tenant
      parameters:
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Ranking"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /unmatched:
    get:
      operationId: unmatched
      summary: Shapes of descriptors that met no rule, and keys whose values were no address
      parameters:
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Unmatched"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /shadow:
    get:
      operationId: shadow
      summary: What each shadow limit would have refused
      parameters:
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Shadow"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /refusals:
    get:
      operationId: refusals
      summary: A sample of recent refusals
      parameters:
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Refusals"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /rules:
    get:
      operationId: rules
      summary: The rule tree, with hits
      description: >-
        A page is nodes in the order of the files, with the nodes above them. Without `limit` it has 5000.
        A search finds a node with all beneath it, and then the items of the files' lists and tiers.
      parameters:
        - $ref: "#/components/parameters/domain"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Rules"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /recordings:
    post:
      operationId: record
      summary: Stream the calls of all replicas; needs a read-write token, and goes into the audit log
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RecordRequest"}}}}
      responses:
        "200":
          description: A recording, as docs/recordings.md describes it. It has a status each second, and its last one says why it ended.
          content: {application/jsonl: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Failure"}
  /replicas:
    get:
      operationId: replicas
      summary: Each replica's rules and last reload error
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Replicas"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /versions:
    get:
      operationId: versions
      summary: Recent versions of the rules
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Versions"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /versions/diff:
    get:
      operationId: diff
      summary: How two versions differ
      parameters:
        - {name: from, in: query, schema: {type: string}, description: "A hash or its start; by default the version before `to`"}
        - {name: to, in: query, schema: {type: string}, description: A hash or its start; by default the version in force}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /versions/rollback:
    post:
      operationId: rollBack
      summary: Put a version in force until the files next change
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/RollbackRequest"}}}}
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Versions"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /store:
    get:
      operationId: store
      summary: Keys, memory, replication lag and breakers
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Store"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /audit:
    get:
      operationId: audit
      summary: Who changed what, and why
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/Audit"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /audit/items:
    get:
      operationId: auditItems
      summary: All that one change touched
      parameters:
        - {name: record, in: query, required: true, schema: {type: string}, description: The record's id}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/offset"
        - $ref: "#/components/parameters/search"
      responses:
        "200": {description: OK, content: {application/json: {schema: {$ref: "#/components/schemas/AuditItems"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /openapi.yaml:
    get:
      operationId: openapi
      summary: This document
      responses:
        "200": {description: OK, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    domain: {name: domain, in: query, schema: {type: string}, description: Only this domain}
    limit: {name: limit, in: query, schema: {type: integer}, description: "The most rows to return, from 1 to 1000; 100 by default"}
    offset: {name: offset, in: query, schema: {type: integer}, description: Rows to skip}
    search:
      name: Weir-Search
      in: header
      schema: {type: string}
      description: "Only the rows with this whole value, fingerprint, masked name or visible text; percent-encoded, and at most 4096 bytes"
  responses:
    Failure:
      description: 400, 401, 403, 404, 405, 413, 415, or 503 when a store did not answer
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}
  schemas:
    Failure:
      description: A Failure is the body of every answer that is not a 200.
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Problem"}
    Problem:
      description: A Problem says what went wrong.
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: "invalid, unauthorized, forbidden, not_found, method_not_allowed, too_large, unsupported_media_type or unavailable"}
        message: {type: string, description: the cause and the fix}
        objections: {type: array, items: {$ref: "#/components/schemas/Objection"}, description: all that is wrong with the items of a refused change}
    Objection:
      description: An Objection is a reason to refuse a change.
      type: object
      required: [items, message, forceable]
      properties:
        items: {type: array, items: {type: integer}, description: "which of the request's entries or descriptors it is about, counted from 1"}
        message: {type: string, description: the cause and the cure}
        forceable: {type: boolean, description: "it is only a doubt, which force overrules"}
    Effect:
      description: "An Effect is how one client stands before a change, and after it."
      type: object
      required: [domain, client, ref, before, after]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: stands for it in requests}
        limit: {type: string}
        before: {type: string}
        after: {type: string}
        note: {type: string}
    Identity:
      description: "An Identity says who is asking, and whom."
      type: object
      required: [name, can_write, tokens, replica, domains]
      properties:
        name: {type: string, description: "the token's, or \"local\" on a listener without tokens"}
        can_write: {type: boolean}
        tokens: {type: boolean, description: the listener asks for a token}
        replica: {type: string}
        domains: {type: array, items: {type: string}}
    LookupRequest:
      description: A LookupRequest asks how a client stands.
      type: object
      properties:
        domain: {type: string, description: "not needed with a ref, or if the rules have only one"}
        descriptors: {type: array, items: {type: string}, description: "each like \"api_key=k1, endpoint=/search\""}
        ref: {type: string, description: from any row that names a client}
        cost: {type: integer, description: of the imagined request; 1 by default}
    Lookup:
      description: A Lookup says what a client's next request would meet.
      type: object
      required: [domain, allowed, reason, summary, descriptors, buckets, explanation, entries, bans, other_buckets, unseen, refused_elsewhere, parts]
      properties:
        domain: {type: string}
        allowed: {type: boolean}
        reason: {type: string, description: "no_limit, within_limit, whitelisted, over_limit, blacklisted, banned or unavailable"}
        summary: {type: string, description: "the verdict and its cause, in a sentence"}
        descriptors: {type: array, items: {$ref: "#/components/schemas/Subject"}}
        buckets: {type: array, items: {$ref: "#/components/schemas/Bucket"}}
        explanation: {$ref: "#/components/schemas/Explanation", description: what the rules do while every bucket is full}
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}, description: "the run-time entries that bear on the request, or on the other buckets"}
        bans: {type: array, items: {$ref: "#/components/schemas/Ban"}}
        other_buckets: {type: array, items: {$ref: "#/components/schemas/Bucket"}, description: "that the same client meets in requests with more entries"}
        unseen: {type: array, items: {type: string}, description: why the client may have buckets that are not listed}
        refused_elsewhere: {type: boolean, description: "one of the other buckets refuses, or is banned"}
        parts: {type: array, items: {$ref: "#/components/schemas/Part"}, description: "each entry of the descriptors by itself"}
        doubts: {type: array, items: {type: string}, description: why a typed value may not be the one that was meant}
        unread: {type: boolean, description: "this replica has not read the store since it started, so the entries are unknown"}
        stale: {type: boolean, description: "the store does not answer, so the entries are as last read"}
    Part:
      description: "A Part is one entry of a descriptor, as a client of its own."
      type: object
      required: [domain, client, ref, key, masked]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        key: {type: string}
        masked: {type: boolean, description: its value is not shown whole}
    RecordRequest:
      description: "A RecordRequest asks for the calls of all replicas."
      type: object
      required: [seconds, reason]
      properties:
        seconds: {type: number, description: "how long to record, up to a day"}
        sample: {type: number, description: "the share of clients, up to 1, which is the default"}
        sample_by: {type: string, description: "the key that names clients; by default it is guessed"}
        pseudonyms: {type: boolean, description: replace secret values with stand-ins}
        reason: {type: string}
    RevealRequest:
      description: "A RevealRequest asks for the values behind a ref or a masked name."
      type: object
      required: [reason]
      properties:
        domain: {type: string, description: "not needed with a ref, or if the rules have only one"}
        descriptors: {type: array, items: {type: string}, description: "one, with masked values"}
        ref: {type: string, description: from any row that names a client}
        reason: {type: string}
    Revealed:
      description: "Revealed is a client with its values whole."
      type: object
      required: [domain, client, ref, descriptor]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        descriptor: {type: string}
    Subject:
      description: A Subject is a client as output shows it.
      type: object
      required: [domain, client, ref]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
    Bucket:
      description: A Bucket is how one limit stands for one client. Its ref names the entries down to the limit.
      type: object
      required: [domain, client, ref, descriptor, limit, rate, algorithm, position, capacity, remaining, exceeded, binding, shadow, degraded, retry_after_seconds, full_after_seconds, overrides, debt, banned]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        descriptor: {type: integer, description: the index of the descriptor that met it}
        limit: {type: string, description: its name or label}
        rate: {type: string, description: "in force, such as 100/minute"}
        algorithm: {type: string}
        position: {type: string}
        capacity: {type: integer}
        remaining: {type: integer, description: "-1 if unknown"}
        exceeded: {type: boolean}
        binding: {type: boolean, description: the limit that matters most}
        shadow: {type: boolean}
        degraded: {type: boolean, description: read without the store}
        retry_after_seconds: {type: number, description: "0 if there is room, -1 if waiting does not help"}
        full_after_seconds: {type: number}
        overrides: {type: array, items: {type: string}, description: the ids of the overrides and grants that changed it}
        debt: {type: integer, description: "tokens spent beyond the capacity, which must be earned back first"}
        banned: {type: boolean}
        settled: {type: boolean, description: what is spent includes the estimates of requests that still run}
        max_hold_seconds: {type: number, description: of a concurrent or a settled limit}
        in_use: {type: integer, description: "the slots of a concurrent limit, if they are known"}
        anchored: {type: boolean, description: "its windows start at each client's weir.anchor"}
        warn_at: {type: number, description: the percentage used from which answers warn}
        unadvertised: {type: boolean, description: headers tell of it only when it refuses}
        renews_at: {type: string, format: date-time, description: "when an anchored window ends, if that is known"}
        warns: {type: boolean, description: its warn_at is reached}
    ResetRequest:
      description: A ResetRequest fills a client's buckets.
      type: object
      required: [reason]
      properties:
        domain: {type: string, description: "not needed with a ref, or if the rules have only one"}
        descriptors: {type: array, items: {type: string}, description: "each like \"api_key=k1, endpoint=/search\""}
        ref: {type: string, description: from any row that names a client}
        limit: {type: string, description: only the limits of this name or label}
        reason: {type: string}
        dry_run: {type: boolean, description: "change nothing, and answer with the effects and the doubts; needs no reason"}
        force: {type: boolean, description: make the change in spite of doubts}
    Reset:
      description: A Reset says how many buckets were filled.
      type: object
      required: [buckets]
      properties:
        buckets: {type: integer}
        dry_run: {type: boolean, description: nothing was changed}
        effects: {type: array, items: {$ref: "#/components/schemas/Effect"}, description: of a dry run}
        omitted_items: {type: integer, description: how many of the last items are left out of the effects}
        doubts: {type: array, items: {$ref: "#/components/schemas/Objection"}, description: "that were overruled by force, or that a dry run has found"}
    GrantRequest:
      description: "A GrantRequest gives a client extra tokens, in each enforced bucket that it meets. It gives slots only if it names a concurrent limit."
      type: object
      required: [tokens, reason]
      properties:
        domain: {type: string, description: "not needed with a ref, or if the rules have only one"}
        descriptors: {type: array, items: {type: string}, description: "each like \"api_key=k1, endpoint=/search\""}
        ref: {type: string, description: from any row that names a client}
        limit: {type: string, description: only the limits of this name or label}
        tokens: {type: integer}
        ttl: {type: string, description: "such as 90m or 7d; by default the rest of the window, or one period; for slots 24h"}
        reason: {type: string}
        dry_run: {type: boolean, description: "change nothing, and answer with the effects and the doubts; needs no reason"}
        force: {type: boolean, description: make the change in spite of doubts}
    Ban:
      description: A Ban closes one bucket.
      type: object
      required: [id, domain, client, ref, limit, until, level]
      properties:
        id: {type: string}
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        limit: {type: string}
        until: {type: string, format: date-time}
        level: {type: integer, description: "1 for a first ban, and one more with each repeat"}
    Bans:
      description: Bans are those in force.
      type: object
      required: [bans, total]
      properties:
        bans: {type: array, items: {$ref: "#/components/schemas/Ban"}}
        total: {type: integer}
        partial: {type: boolean, description: "Redis fails, so the bans of other replicas may be missing"}
    NewEntry:
      description: A NewEntry is an entry to add. It replaces one of the same kind and target.
      type: object
      required: [kind]
      properties:
        kind: {type: string, description: "override, whitelist, blacklist or tier"}
        domain: {type: string, description: "not needed with a ref, or if the rules have only one"}
        descriptor: {type: string, description: "override: whom it is for, such as \"api_key=k1\" or \"tier=pro\""}
        ref: {type: string, description: in place of descriptor or value}
        key: {type: string, description: "lists: the value's key; with a ref of several entries, picks one"}
        value: {type: string, description: "lists and tier: a value, * pattern, CIDR range or sha256:HEX"}
        tier: {type: string, description: "tier: the one to put the value in"}
        limit: {type: string, description: "override: only the limit of this name or label"}
        rate: {type: string, description: "override: such as 500/minute"}
        multiplier: {type: number, description: "override: in place of rate"}
        ttl: {type: string, description: "such as 90m or 7d, or \"never\"; by default 24h for an override, else never"}
        raise: {type: boolean, description: "override of a named limit: a multiplier applies to the rate in force, and the limit must go up"}
    AddRequest:
      description: An AddRequest adds all its entries or none.
      type: object
      required: [entries, reason]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/NewEntry"}, description: at most 1000}
        reason: {type: string}
        dry_run: {type: boolean, description: "change nothing, and answer with the effects and the doubts; needs no reason"}
        force: {type: boolean, description: make the change in spite of doubts}
    RemoveRequest:
      description: "A RemoveRequest removes entries, or lifts bans."
      type: object
      required: [ids, reason]
      properties:
        ids: {type: array, items: {type: string}, description: at most 1000}
        reason: {type: string}
        dry_run: {type: boolean, description: "change nothing, and answer with the effects and the doubts; needs no reason"}
        force: {type: boolean, description: make the change in spite of doubts}
    Removed:
      description: Removed counts what is gone.
      type: object
      required: [removed]
      properties:
        removed: {type: integer}
        dry_run: {type: boolean, description: nothing was changed}
        effects: {type: array, items: {$ref: "#/components/schemas/Effect"}, description: of a dry run}
        omitted_items: {type: integer, description: how many of the last items are left out of the effects}
        doubts: {type: array, items: {$ref: "#/components/schemas/Objection"}, description: "that were overruled by force, or that a dry run has found"}
    Entry:
      description: An Entry is a change made at run time.
      type: object
      required: [id, kind, domain, client, ref, summary, reason, author, created]
      properties:
        id: {type: string}
        kind: {type: string, description: "override, grant, whitelist, blacklist, tier or rollback"}
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        summary: {type: string, description: "what it does, in a few words"}
        limit: {type: string}
        rate: {type: string}
        multiplier: {type: number}
        tokens: {type: integer, description: of a grant}
        tier: {type: string}
        version: {type: string, description: the hash that a rollback goes to}
        problem: {type: string, description: "why it does not fit the rules in force, and has no effect"}
        expires: {type: string, format: date-time}
        reason: {type: string}
        author: {type: string}
        created: {type: string, format: date-time}
        outranked_by: {type: array, items: {type: string}, description: "the ids of the overrides that hold in place of this one, at some or all of its limits"}
    Entries:
      description: "Entries are a page of entries, newest first, or those just added."
      type: object
      required: [entries, total]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        total: {type: integer}
        unread: {type: boolean, description: "this replica has not read the store since it started, so the entries are unknown"}
        stale: {type: boolean, description: "the store does not answer, so the entries are as last read"}
        dry_run: {type: boolean, description: nothing was changed}
        effects: {type: array, items: {$ref: "#/components/schemas/Effect"}, description: of a dry run}
        omitted_items: {type: integer, description: how many of the last items are left out of the effects}
        doubts: {type: array, items: {$ref: "#/components/schemas/Objection"}, description: "that were overruled by force, or that a dry run has found"}
    Export:
      description: An Export is the lists' and tiers' entries as a rule file.
      type: object
      required: [yaml, exported, left_out]
      properties:
        yaml: {type: string, description: "values that may be secrets are written as sha256:HEX"}
        exported: {type: integer, description: how many entries it holds}
        left_out: {type: array, items: {$ref: "#/components/schemas/LeftOut"}, description: those that it names in comments only}
        stale: {type: boolean, description: "the store does not answer, so the entries are as last read"}
    LeftOut:
      description: LeftOut counts the entries that an export leaves out for one cause.
      type: object
      required: [why, count]
      properties:
        why: {type: string}
        count: {type: integer}
    AuditRecord:
      description: An AuditRecord is one change.
      type: object
      required: [time, author, action, what, reason, id, count, items]
      properties:
        time: {type: string, format: date-time}
        author: {type: string}
        action: {type: string, description: "add, remove, change (both), reset, lift, reveal or restore"}
        what: {type: string, description: "the items in one line, masked"}
        reason: {type: string}
        id: {type: string}
        count: {type: integer, description: of the things that it touched}
        items: {type: array, items: {$ref: "#/components/schemas/AuditItem"}, description: "the first 20 of those, or of those that a search finds"}
        found: {type: integer, description: "how many items a search finds; without any, items are the first 20 of all"}
    AuditItem:
      description: "An AuditItem is one thing that a change touched. Its client is empty if it has none, or if the record did not keep it."
      type: object
      required: [domain, client, ref, what]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        what: {type: string, description: what was done to the client}
    Audit:
      description: "Audit is a page of the changes, newest first."
      type: object
      required: [records, total]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/AuditRecord"}}
        total: {type: integer}
        unnamed: {type: integer, description: "with a search: the things that it could not look at, as the log does not name them"}
    AuditItems:
      description: "AuditItems are a page of one record's items."
      type: object
      required: [items, total, unnamed]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/AuditItem"}}
        total: {type: integer}
        unnamed: {type: integer, description: "further things that the change touched, and that the log does not name"}
    Traffic:
      description: Traffic is the requests of all replicas.
      type: object
      required: [allowed, refused, step_seconds, points]
      properties:
        allowed: {type: integer, description: the sum of the points}
        refused: {type: integer}
        step_seconds: {type: number}
        points: {type: array, items: {$ref: "#/components/schemas/Point"}, description: "the last few minutes, oldest first"}
        window_seconds: {type: number, description: how far back the counts go}
        partial: {type: boolean, description: some replicas could not be asked}
    Point:
      description: A Point counts the requests of one step.
      type: object
      required: [time, allowed, refused]
      properties:
        time: {type: string, format: date-time}
        allowed: {type: integer}
        refused: {type: integer}
    Usage:
      description: A Usage is one client's recent traffic. Under load the counts are estimates.
      type: object
      required: [domain, client, ref, limit, allowed, refused, utilization]
      properties:
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        limit: {type: string}
        allowed: {type: integer}
        refused: {type: integer, description: "for a shadow limit: would have been"}
        utilization: {type: number, description: "the part of the bucket that was spent when last seen, from 0 to 1"}
    Ranking:
      description: "A Ranking is clients or tenants, across replicas."
      type: object
      required: [window_seconds, sampled, partial, rows, total, truncated]
      properties:
        window_seconds: {type: number, description: how far back the counts go}
        sampled: {type: boolean, description: the counts are estimates}
        partial: {type: boolean, description: some replicas could not be asked}
        rows: {type: array, items: {$ref: "#/components/schemas/Usage"}}
        total: {type: integer}
        truncated: {type: boolean, description: "only the highest are kept, so a client that is missing may still have traffic"}
    Shape:
      description: A Shape is the keys of descriptors that met no rule.
      type: object
      required: [domain, unknown_domain, shape, count]
      properties:
        domain: {type: string}
        unknown_domain: {type: boolean}
        shape: {type: string}
        count: {type: integer}
        expected: {type: boolean, description: "the rules know these keys, and leave some or all of their values unlimited"}
        since: {type: string, format: date-time, description: when the count began}
    NonAddress:
      description: "A NonAddress is a key in whose values the rules looked for an address, and found none."
      type: object
      required: [domain, key, count, hint]
      properties:
        domain: {type: string}
        key: {type: string}
        count: {type: integer}
        hint: {type: string}
        since: {type: string, format: date-time, description: when the count began}
    Unmatched:
      description: "Unmatched is the shapes, commonest first, with the expected ones after all others."
      type: object
      required: [shapes, non_addresses, total]
      properties:
        shapes: {type: array, items: {$ref: "#/components/schemas/Shape"}}
        non_addresses: {type: array, items: {$ref: "#/components/schemas/NonAddress"}}
        partial: {type: boolean, description: some replicas could not be asked}
        total: {type: integer, description: of the shapes}
    ShadowLimit:
      description: A ShadowLimit is what one shadow limit would have done.
      type: object
      required: [domain, limit, checked, would_refuse, clients]
      properties:
        domain: {type: string}
        limit: {type: string}
        checked: {type: integer}
        would_refuse: {type: integer}
        clients: {type: array, items: {$ref: "#/components/schemas/Usage"}, description: those that it would have refused most}
    Shadow:
      description: Shadow is the shadow limits.
      type: object
      required: [limits, total]
      properties:
        limits: {type: array, items: {$ref: "#/components/schemas/ShadowLimit"}}
        truncated: {type: boolean, description: some clients that would have been refused are not listed}
        window_seconds: {type: number, description: how far back the counts go}
        sampled: {type: boolean, description: the counts are estimates}
        partial: {type: boolean, description: some replicas could not be asked}
        total: {type: integer}
    Refusal:
      description: A Refusal is one refused request.
      type: object
      required: [time, domain, client, ref, limit, reason, replica]
      properties:
        time: {type: string, format: date-time}
        domain: {type: string}
        client: {type: string, description: "its descriptor, masked"}
        ref: {type: string, description: "stands for it in requests; empty where the values were not kept"}
        limit: {type: string}
        reason: {type: string}
        replica: {type: string}
    Refusals:
      description: "Refusals are a sample, newest first."
      type: object
      required: [refusals, total]
      properties:
        refusals: {type: array, items: {$ref: "#/components/schemas/Refusal"}}
        partial: {type: boolean, description: some replicas could not be asked}
        total: {type: integer}
    Rules:
      description: "Rules are those in force on the replica that answers, with the hits of all replicas."
      type: object
      required: [hash, domains, total]
      properties:
        hash: {type: string}
        domains: {type: array, items: {$ref: "#/components/schemas/Domain"}}
        window_seconds: {type: number, description: how far back the counts go}
        sampled: {type: boolean, description: the counts are estimates}
        partial: {type: boolean, description: some replicas could not be asked}
        reload_errors: {type: array, items: {type: string}, description: "why replicas rejected their latest rules, and keep earlier ones"}
        total: {type: integer, description: "of the nodes in all domains that the search finds, which limit and offset count"}
    Domain:
      description: A Domain is one domain's rules. Its lists and tiers count the files' items only.
      type: object
      required: [name, matching, tiers_from, tiers, whitelist, blacklist, nodes, omitted]
      properties:
        name: {type: string}
        matching: {type: string}
        tiers_from: {type: string, description: empty without tiers}
        tiers: {type: array, items: {type: string}}
        whitelist: {type: integer}
        blacklist: {type: integer}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        omitted: {type: integer, description: "nodes that the search finds, and that are on other pages"}
        not_in_bucket: {type: array, items: {type: string}, description: "the keys that choose rules, but name no bucket"}
    Node:
      description: "A Node is one item of `descriptors`, or an item of a list or a tier that a search has found."
      type: object
      required: [name, position, unlimited, limits, children]
      properties:
        name: {type: string, description: "its key and masked values, such as tier=pro"}
        position: {type: string}
        unlimited: {type: boolean}
        cost: {type: integer}
        limits: {type: array, items: {$ref: "#/components/schemas/Limit"}}
        children: {type: array, items: {$ref: "#/components/schemas/Node"}}
        clients: {type: array, items: {$ref: "#/components/schemas/Subject"}, description: "the values in its name that are clients"}
        list: {type: string, description: "whitelist, blacklist or tier, if it is an item of one"}
    Limit:
      description: "A Limit is one item of a `rate_limit`. Its hits are those of the last few minutes."
      type: object
      required: [limit, rate, capacity, algorithm, shadow, allowed, refused]
      properties:
        limit: {type: string, description: its name or label}
        rate: {type: string}
        capacity: {type: integer}
        algorithm: {type: string}
        shadow: {type: boolean}
        allowed: {type: integer}
        refused: {type: integer, description: "for a shadow limit: would have been"}
        incomplete: {type: boolean, description: "a replica did not report on this limit, so the counts may be too low"}
        settled: {type: boolean, description: what is spent includes the estimates of requests that still run}
        max_hold_seconds: {type: number, description: of a concurrent or a settled limit}
        holds: {$ref: "#/components/schemas/Holds", description: of the same limits}
        anchored: {type: boolean, description: "its windows start at each client's weir.anchor"}
        warn_at: {type: number, description: the percentage used from which answers warn}
        unadvertised: {type: boolean, description: headers tell of it only when it refuses}
    Holds:
      description: Holds say what has become of a limit's holds. They are never estimates.
      type: object
      required: [taken, ended, lapsed, late, unheld, often_overdue]
      properties:
        taken: {type: integer}
        ended: {type: integer, description: by a report that came in time}
        lapsed: {type: integer, description: no report had come by max_hold}
        late: {type: integer, description: reports that came after max_hold}
        unheld: {type: integer, description: "reports that came in time, and found no hold"}
        often_overdue: {type: boolean, description: so many are lapsed or late that it is a problem}
    Replica:
      description: A Replica is one process.
      type: object
      required: [name, self, hash, started, seen]
      properties:
        name: {type: string}
        self: {type: boolean, description: it gave this answer}
        hash: {type: string, description: of the rules in force}
        digest: {type: string, description: "of the same without their files' names; absent if only replicas of an older release have this hash"}
        reload_error: {type: string}
        started: {type: string, format: date-time}
        seen: {type: string, format: date-time}
        version: {type: string, description: of its binary}
        redis_problems: {type: array, items: {type: string}, description: as it last reported them}
        observe_only: {type: boolean, description: it lets refused requests pass}
        silent: {type: boolean, description: "its next report is overdue, so it may have stopped or lost the store"}
    Replicas:
      description: Replicas are those that reported lately.
      type: object
      required: [replicas, partial]
      properties:
        replicas: {type: array, items: {$ref: "#/components/schemas/Replica"}}
        partial: {type: boolean, description: some could not be asked}
        hold_problems: {type: array, items: {type: string}, description: "the limits whose holds often outlive max_hold, each with the likely cause"}
    Version:
      description: A Version is a set of rule files that some replica loaded.
      type: object
      required: [hash, loaded, in_force, on_disk]
      properties:
        hash: {type: string}
        loaded: {type: string, format: date-time}
        in_force: {type: boolean}
        on_disk: {type: boolean, description: the files hold it now}
    Versions:
      description: "Versions are the recent ones, newest first."
      type: object
      required: [versions, partial]
      properties:
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
        partial: {type: boolean, description: "the control store did not answer, so these are one replica's"}
        rollback: {$ref: "#/components/schemas/Entry", description: in force; removing it goes back to the files}
    Diff:
      description: A Diff says how two versions differ in effect.
      type: object
      required: [from, to, changes, total]
      properties:
        from: {type: string}
        to: {type: string}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        total: {type: integer}
    RollbackRequest:
      description: A RollbackRequest puts a version in force until the files next change.
      type: object
      required: [reason]
      properties:
        hash: {type: string, description: or its start; by default the version before the one in force}
        reason: {type: string}
    Store:
      description: "Store is the state of the stores, as the replica that answers sees them."
      type: object
      required: [kind, buckets, evictions, shards, control]
      properties:
        kind: {type: string, description: memory or redis}
        buckets: {type: integer, description: in this replica's memory}
        evictions: {type: integer, description: from it}
        shards: {type: array, items: {$ref: "#/components/schemas/Shard"}}
        control: {$ref: "#/components/schemas/Control"}
        gossip: {$ref: "#/components/schemas/Gossip"}
        regions: {type: array, items: {$ref: "#/components/schemas/Region"}}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: "about Redis, the worst first"}
    Finding:
      description: A Finding is something that the checkup of Redis has found.
      type: object
      required: [level, cause, shard, text]
      properties:
        level: {type: string, description: "problem, warning or note"}
        cause: {type: string, description: as in the metric rate_limit_redis_findings}
        shard: {type: string}
        text: {type: string}
        cure: {type: string}
    Gossip:
      description: Gossip is one replica's view of those that it gossips with.
      type: object
      required: [peers, lag_seconds, dropped]
      properties:
        peers: {type: array, items: {type: string}, description: their addresses}
        lag_seconds: {type: number}
        dropped: {type: integer, description: messages that were malformed or rejected}
        error: {type: string, description: why gossip does not get through}
    Region:
      description: A Region is how far behind another region is on one replica's spending.
      type: object
      required: [name, backlog, lag_seconds]
      properties:
        name: {type: string}
        backlog: {type: integer, description: buckets}
        lag_seconds: {type: number}
        error: {type: string}
        refusal: {type: string, description: "the reports that it could not read in the last 10 minutes, which were dropped"}
    Shard:
      description: A Shard is one Redis primary.
      type: object
      required: [address, breaker, keys, memory_bytes, max_memory_bytes, evicted_keys, replicas, replication_lag_bytes, replication_lag_seconds]
      properties:
        address: {type: string}
        breaker: {type: string, description: "closed, or open while checks do without the shard"}
        error: {type: string, description: "why the breaker is open, or the figures are missing"}
        keys: {type: integer}
        memory_bytes: {type: integer}
        max_memory_bytes: {type: integer, description: "0 without a limit"}
        evicted_keys: {type: integer}
        replicas: {type: integer}
        replication_lag_bytes: {type: integer, description: of the replica furthest behind}
        replication_lag_seconds: {type: number}
    Control:
      description: Control is the state of the store of run-time changes.
      type: object
      required: [kind, entries]
      properties:
        kind: {type: string, description: "memory, redis or postgres"}
        entries: {type: integer}
        error: {type: string}
        unread: {type: boolean, description: "this replica has not read the store since it started, so it knows and applies no entries"}
        misfits: {type: integer, description: "entries that do not fit the rules in force, and have no effect"}
        nearly_full: {type: string, description: "says which bound is near, and what to do"}
        unseen_by_older: {type: integer, description: "entries that running replicas of release ea51e58 have no room for, and do not enforce"}
    Explanation:
      description: An Explanation is what a request meets when every bucket is full.
      type: object
      required: [domain, matched, allowed, reason, descriptors]
      properties:
        domain: {type: string}
        matching: {type: string, description: empty for an unknown domain}
        headers: {type: string, description: "the style, unless it is the default"}
        body: {type: string, description: likewise}
        matched: {type: boolean, description: "a list decides, or every descriptor meets a rule"}
        allowed: {type: boolean}
        reason: {type: string}
        holds: {type: boolean, description: it keeps a slot or an estimate until its report}
        why: {type: string, description: for an unknown domain}
        descriptors: {type: array, items: {$ref: "#/components/schemas/ExplainedDescriptor"}}
    ExplainedDescriptor:
      description: A Descriptor is what one descriptor of the request meets.
      type: object
      required: [sent, seen, nodes, limits, cost, matched]
      properties:
        sent: {type: string}
        seen: {type: string, description: "after `keys` and `tiers`"}
        report: {type: boolean, description: "it has the entry weir.ticket, and limits are those that it touches"}
        list: {$ref: "#/components/schemas/ExplainedRule"}
        tier: {$ref: "#/components/schemas/ExplainedRule", description: the default tier has no position}
        nodes: {type: array, items: {$ref: "#/components/schemas/ExplainedNode"}}
        limits: {type: array, items: {$ref: "#/components/schemas/ExplainedLimit"}}
        cost: {type: integer, description: what the rules multiply the request's cost by}
        matched: {type: boolean}
        why: {type: string, description: no limit applies}
        nearest: {$ref: "#/components/schemas/ExplainedRule"}
        hints: {type: array, items: {type: string}, description: "about values that should be addresses, and the anchor"}
        not_in_bucket: {type: array, items: {type: string}, description: "the keys of its entries that choose rules, but name no bucket"}
    ExplainedRule:
      description: A Rule is a place in the rules.
      type: object
      required: [name]
      properties:
        name: {type: string}
        position: {type: string}
    ExplainedNode:
      description: A Node accepted its entry.
      type: object
      required: [name, depth, outcome]
      properties:
        name: {type: string}
        position: {type: string}
        depth: {type: integer}
        outcome: {type: string}
    ExplainedLimit:
      description: A Limit applies to the descriptor.
      type: object
      required: [name, count, period_seconds, capacity, algorithm, shadow, charge_always, strict, global, on_failure]
      properties:
        name: {type: string}
        position: {type: string}
        count: {type: number}
        period_seconds: {type: number, description: 0 for a concurrent limit}
        capacity: {type: integer}
        algorithm: {type: string}
        shadow: {type: boolean}
        charge_always: {type: boolean}
        settled: {type: boolean}
        max_hold_seconds: {type: number}
        strict: {type: boolean}
        global: {type: boolean}
        on_failure: {type: string}
        penalty: {type: string}
        warn_at: {type: number, description: a percentage}
        unadvertised: {type: boolean}
        window: {$ref: "#/components/schemas/ExplainedWindow", description: "under `align: anchor`"}
    ExplainedWindow:
      description: "A Window is the one that a first request would open on a limit with `align: anchor`."
      type: object
      required: [start, end]
      properties:
        anchor: {type: string, format: date-time, description: as it was read; absent if it is missing or malformed}
        months: {type: integer, description: "its length, if that is in months of the calendar"}
        start: {type: string, format: date-time}
        end: {type: string, format: date-time}
    Change:
      description: A Change is one effect of an edit.
      type: object
      required: [domain, subject, kind, text, file, line]
      properties:
        domain: {type: string}
        subject: {type: string, description: "a rule, a list or a setting"}
        kind: {type: string}
        text: {type: string}
        file: {type: string, description: "the new one, except for what is removed"}
        line: {type: integer}
        clients: {type: array, items: {$ref: "#/components/schemas/Subject"}, description: "those that its subject and text name"}
