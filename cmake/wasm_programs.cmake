# How this project's own programs are built for WebAssembly. The library needs none of it.
add_compile_options(-fwasm-exceptions)
# Optimising at the link gains little, since the compiler already has.
add_link_options(-fwasm-exceptions -O1 -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=1MB)
# All but a page's module run under node, and see its files.
set(in_node $<NOT:$<BOOL:$<TARGET_PROPERTY:LANEWISE_FOR_PAGE>>>)
add_link_options("$<${in_node}:-sNODERAWFS;-sEXIT_RUNTIME>")
