# Defines hotlink::hotlink, the shared library, and hotlink::hotlink_static.
if(TARGET hotlink::hotlink)
  return()
endif()
get_filename_component(_hotlink_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(hotlink::hotlink SHARED IMPORTED)
set_target_properties(hotlink::hotlink PROPERTIES
  IMPORTED_LOCATION "${_hotlink_prefix}/lib/libhotlink.so.@VERSION@"
  IMPORTED_SONAME libhotlink.so.@MAJOR@
  INTERFACE_INCLUDE_DIRECTORIES "${_hotlink_prefix}/include")

add_library(hotlink::hotlink_static STATIC IMPORTED)
set_target_properties(hotlink::hotlink_static PROPERTIES
  IMPORTED_LOCATION "${_hotlink_prefix}/lib/libhotlink.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_hotlink_prefix}/include"
  INTERFACE_LINK_LIBRARIES "m;dl;pthread")

unset(_hotlink_prefix)
