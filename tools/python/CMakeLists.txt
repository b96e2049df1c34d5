# The extension module, with the library inside. pip builds it through pyproject.toml. An ordinary
# build makes it too if Python's headers are there, and PYTHONPATH=build/python then finds it.
if(SKBUILD)
    find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
elseif(BUILD_TESTING AND NOT CMAKE_CROSSCOMPILING)
    find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
endif()
if(NOT Python_FOUND)
    return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/pqfmt)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(pqfmt_python MODULE ${native_sources})
set_target_properties(pqfmt_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package} C_VISIBILITY_PRESET hidden)
target_compile_definitions(pqfmt_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(pqfmt_python PRIVATE private_snappy pqfmt_objects Python::Module)
target_link_options(pqfmt_python PRIVATE -Wl,-Bsymbolic) # A process may have libpqfmt too.
install(TARGETS pqfmt_python DESTINATION pqfmt COMPONENT python EXCLUDE_FROM_ALL)

file(GLOB modules CONFIGURE_DEPENDS pqfmt/[a-z]* pqfmt/_*.py)
foreach(module ${modules})
    cmake_path(GET module FILENAME name)
    file(MAKE_DIRECTORY ${package})
    file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
