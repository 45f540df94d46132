" Colours for AMD GPU assembly.
if exists('b:current_syntax')
  finish
endif

syntax case ignore
syntax match amdgcnNumber /\<\%(0x\x\+\|\d\+\%(\.\d\+\)\?\)\>/
syntax match amdgcnRegister /\<\%([sva]\%(\d\+\>\|\[\d\+\%(:\d\+\)\?\]\)\|\%(vcc\|exec\)\%(_lo\|_hi\)\?\>\|m0\>\)/
syntax match amdgcnInstruction /^\s*[sv]_\w\+/
syntax match amdgcnMemory /^\s*\%(ds\|global\|flat\|t\?buffer\|scratch\|image\|s_load\|s_buffer\)_\w\+/
syntax match amdgcnControl /^\s*s_\%(wait\|barrier\|endpgm\|c\?branch\)\w*/
syntax match amdgcnDirective /^\s*[.#]\w\+/
syntax match amdgcnLabel /^\s*[[:alnum:]_.$]\+:\|\C\.L[[:alnum:]_.$]\+/
syntax region amdgcnString start=/"/ skip=/\\./ end=/"/ oneline
syntax match amdgcnComment /\%(;\|\/\/\).*/
syntax region amdgcnComment start=/\/\*/ end=/\*\//

highlight default link amdgcnNumber Number
highlight default link amdgcnRegister Identifier
highlight default link amdgcnInstruction Statement
highlight default link amdgcnMemory Function
highlight default link amdgcnControl Special
highlight default link amdgcnDirective PreProc
highlight default link amdgcnLabel Type
highlight default link amdgcnString String
highlight default link amdgcnComment Comment

let b:current_syntax = 'amdgcn'
