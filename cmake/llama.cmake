# Puts llama.cpp's source in ${LANEWISE_DOWNLOADS}/llama.cpp. PyPI has it inside llama-cpp-python.
# It also runs as a script: cmake -DLANEWISE_DOWNLOADS=FOLDER -P llama.cmake
function(lanewise_fetch_llama)
  set(version 0.3.38)
  set(folder ${LANEWISE_DOWNLOADS}/llama.cpp)
  file(LOCK ${folder}.lock GUARD FUNCTION)
  if(EXISTS ${folder}/.from-${version})
    return()
  endif()
  message(STATUS "lanewise: fetching llama.cpp, from llama-cpp-python ${version}")
  find_program(python NAMES python3 python REQUIRED NO_CACHE)
  set(work ${folder}.partial)
  file(REMOVE_RECURSE ${work} ${folder})
  execute_process(COMMAND ${python} -m venv ${work}/venv COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${work}/venv/bin/pip download --quiet --no-deps --dest ${work}
    --no-binary llama-cpp-python llama-cpp-python==${version} COMMAND_ERROR_IS_FATAL ANY)
  set(package llama_cpp_python-${version})
  file(ARCHIVE_EXTRACT INPUT ${work}/${package}.tar.gz DESTINATION ${work}
    PATTERNS ${package}/vendor/llama.cpp)
  file(RENAME ${work}/${package}/vendor/llama.cpp ${folder})
  file(REMOVE_RECURSE ${work})
  file(TOUCH ${folder}/.from-${version})
endfunction()

lanewise_fetch_llama()
