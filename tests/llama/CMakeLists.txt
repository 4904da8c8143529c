# `tools/dev llama` builds the host first. The program then runs on either of its builds.
get_target_property(ggml_headers lanewise_ggml INCLUDE_DIRECTORIES)
add_executable(llama_logits EXCLUDE_FROM_ALL logits.cc)
target_include_directories(llama_logits SYSTEM PRIVATE ${ggml_headers}
  ${LANEWISE_DOWNLOADS}/llama.cpp/include)
target_compile_options(llama_logits PRIVATE -Wno-deprecated-declarations)
target_link_directories(llama_logits PRIVATE ${PROJECT_BINARY_DIR}/../llama-quick/bin
  ${PROJECT_BINARY_DIR}/../llama/bin)
target_link_libraries(llama_logits PRIVATE llama ggml ggml-base)
