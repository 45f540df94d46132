---@meta
--- The types of docs/protocol.md that this client reads. Lines count from 0.
--- A test of the server checks that these names are its own.

---@class wavelens.Status
---@field state 'loading'|'ready'
---@field revision integer
---@field text string
---@field detail string[]
---@field captures integer
---@field builds integer The kernels that are shown from a build.
---@field modified? number
---@field problems { path: string, message: string }[]
---@field files string[]
---@field pins wavelens.Pin[]
---@field remembered string[] The baselines that are gone from disk, which a restart loses.

---@class wavelens.Subject
---@field kernel string
---@field capture string
---@field name string
---@field run string
---@field title string

---@class wavelens.Pin
---@field capture string
---@field name string
---@field baseline boolean

---@class wavelens.Line
---@field line integer
---@field label string
---@field heat integer
---@field stale boolean

---@class wavelens.Lines
---@field lines wavelens.Line[]
---@field lenses { line: integer, title: string }[]

---@class wavelens.Cell
---@field text string
---@field style 'plain'|'marked'|'legend'

---@class wavelens.HoverBlock
---@field markdown string
---@field table? wavelens.Cell[][]

---@class wavelens.Hover
---@field blocks wavelens.HoverBlock[]
---@field hasLanes boolean
---@field hasTimeline boolean

---@class wavelens.Item
---@field figures string[]
---@field name string
---@field label string
---@field detail string
---@field remark string
---@field source? string
---@field kernel string
---@field vaddr? integer
---@field location? lsp.Location

---@class wavelens.Items
---@field items wavelens.Item[]
---@field kernels { id: string, name: string, detail: string }[]

---@class wavelens.ExportChoice
---@field id string
---@field label string
---@field detail string
---@field fileStem string
---@field shown boolean

---@class wavelens.Node
---@field id string
---@field name string
---@field detail string
---@field heat integer
---@field location? lsp.Location
---@field vaddr? integer
---@field children wavelens.Node[]

---@class wavelens.ListingRow
---@field instruction? string
---@field text string
---@field heat integer
---@field current? boolean
---@field index? integer Its position among the kernel's instructions.
---@field target? integer The `index` of the instruction that it points to or stands for.
---@field source? string
---@field location? lsp.Location
---@field vaddr? integer
---@field hasLanes? boolean Whether it is an access, whose lanes can be asked for by `vaddr`.

---@class wavelens.Listing
---@field title string
---@field kernel? string Absent in the scope tree, which reuses this type.
---@field subject? wavelens.Subject Likewise.
---@field rows wavelens.ListingRow[]
---@field focus integer
---@field hot integer[] The `index` of each hot instruction.
---@field header? integer Absent in the scope tree.

---@class wavelens.TimelineSpan
---@field column integer
---@field width integer
---@field state string
---@field share number
---@field from integer
---@field to integer
---@field stall integer
---@field instruction integer
---@field waitsFor? { instruction: integer, issued: integer }
---@field lastWave? { row?: integer, arrived?: integer }

---@class wavelens.TimelineRow
---@field label string
---@field busy? number Only a matrix pipe has it.
---@field cells string
---@field spans wavelens.TimelineSpan[]

---@class wavelens.TimelineInstruction
---@field text string
---@field vaddr? integer
---@field source? string
---@field location? integer
---@field chain integer[]

---@class wavelens.Timeline
---@field title string
---@field detail string
---@field notes string[]
---@field kernel string
---@field subject wavelens.Subject
---@field capture string
---@field se integer
---@field engines { se: integer }[]
---@field from integer
---@field to integer
---@field first integer
---@field last integer
---@field columns integer
---@field passes { kind: string, row?: integer, from: integer }[]
---@field states { name: string, label: string, glyph: string, figure: string }[]
---@field ruler string[]
---@field rows wavelens.TimelineRow[]
---@field instructions wavelens.TimelineInstruction[]
---@field locations lsp.Location[]

---@class wavelens.Lane
---@field lane integer
---@field address? string
---@field columns integer[]
---@field phase? integer
---@field collides boolean

---@class wavelens.Execution
---@field label string
---@field legend string
---@field columns string[]
---@field lanes wavelens.Lane[]

---@class wavelens.Access
---@field title string
---@field verdict string[]
---@field axis 'bank'|'line'|'lane'
---@field columnTitle string What each of an execution's `columns` is, as in `bank` or `run`.
---@field executions wavelens.Execution[]

---@class wavelens.Capture
---@field id string
---@field label string
---@field detail string
---@field shown boolean
---@field pinned boolean
---@field baseline boolean
---@field baselinePinned boolean

---@class wavelens.Link
---@field location? integer
---@field index? integer

---@class wavelens.Phrase
---@field text string
---@field link? wavelens.Link

---@class wavelens.Meter
---@field name wavelens.Phrase
---@field length number
---@field figure string
---@field what string
---@field note wavelens.Phrase[]
---@field state? string
---@field waiting boolean
---@field marked boolean

---@class wavelens.Meters
---@field title wavelens.Phrase[]
---@field detail string
---@field rows wavelens.Meter[]

---@class wavelens.OverviewRun
---@field capture string
---@field name string
---@field length number
---@field figure string
---@field note string
---@field fastest boolean
---@field shown boolean
---@field pinned boolean
---@field baseline boolean
---@field baselinePinned boolean

---@class wavelens.OverviewFinding
---@field severity 'warning'|'information'|'hint'
---@field code string
---@field place? wavelens.Phrase
---@field message wavelens.Phrase[]

---@class wavelens.Overview
---@field subject wavelens.Subject
---@field figures { value: string, label: string }[]
---@field headline? string
---@field verdict wavelens.Phrase[][]
---@field caveats wavelens.Phrase[][]
---@field utilisation wavelens.Meters
---@field runsDetail string
---@field runs wavelens.OverviewRun[]
---@field causes wavelens.Meters
---@field findings wavelens.OverviewFinding[]
---@field hottest wavelens.Meters
---@field schedule wavelens.Meters
---@field scopes wavelens.Meters
---@field details wavelens.Phrase[][]
---@field locations lsp.Location[]
