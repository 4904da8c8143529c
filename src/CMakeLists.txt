file(GLOB core CONFIGURE_DEPENDS core/*.cc ${PROJECT_SOURCE_DIR}/dispatch/*.cc)
add_library(lanewise STATIC ${core})
add_library(lanewise::lanewise ALIAS lanewise)
lanewise_use_internals(lanewise)
target_include_directories(lanewise PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_compile_options(lanewise PRIVATE
  -fno-exceptions -fno-rtti -ffunction-sections -fdata-sections -Wconversion -Wdouble-promotion)
set_target_properties(lanewise PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# An op is a folder under ops/, and the ISA levels that change its code.
function(lanewise_add_op op)
  file(GLOB sources CONFIGURE_DEPENDS ops/${op}/*.cc)
  target_sources(lanewise PRIVATE ${sources})
  lanewise_add_kernels(lanewise ops/${op} ${ARGN})
endfunction()

lanewise_add_op(elementwise ${LANEWISE_FLOAT_ISAS})
lanewise_add_op(gemm ${LANEWISE_FLOAT_ISAS})
lanewise_add_op(norm ${LANEWISE_FLOAT_ISAS})
lanewise_add_op(softmax ${LANEWISE_FLOAT_ISAS})
