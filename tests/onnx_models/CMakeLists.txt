add_executable(run_strictly EXCLUDE_FROM_ALL run_strictly.cc)
target_include_directories(run_strictly SYSTEM PRIVATE
  $<TARGET_PROPERTY:lanewise_onnxruntime,INCLUDE_DIRECTORIES>)
target_link_libraries(run_strictly PRIVATE ${CMAKE_DL_LIBS})
# It loads the runtime, so it cannot be static as other cross-built programs are.
string(REPLACE -static "" CMAKE_EXE_LINKER_FLAGS "${CMAKE_EXE_LINKER_FLAGS}")
