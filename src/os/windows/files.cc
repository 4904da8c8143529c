#include "os/files.h"

#include <windows.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string_view>

#include "os/windows/heap_array.h"

namespace lw_internal::os {
namespace {

/// Windows allows 32767 characters. The rest is for a prefix and a temporary file's name.
constexpr DWORD kLongestPath = 32767;
constexpr size_t kNameRoom = 32;
constexpr size_t kPathRoom = kLongestPath + 2 * kNameRoom;

/// The `errno` value for the last failure.
int LastError() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
      return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
      return EACCES;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
      return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
      return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
      return ENAMETOOLONG;
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME:
    case ERROR_INVALID_PARAMETER:
      return EINVAL;
    case ERROR_NO_UNICODE_TRANSLATION:
      return EILSEQ;
    case ERROR_DIRECTORY:
      return ENOTDIR;
    case ERROR_FILE_TOO_LARGE:
      return EFBIG;
    case ERROR_TOO_MANY_OPEN_FILES:
      return EMFILE;
    case ERROR_WRITE_PROTECT:
      return EROFS;
    default:
      return EIO;
  }
}

/// Writes the absolute form that starts with `\\?\`, which alone may exceed 260 characters.
int Extend(const char* utf8, wchar_t* path, wchar_t* spare) {
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8, -1, path, kLongestPath) == 0) {
    return LastError();
  }
  const DWORD length = GetFullPathNameW(path, kLongestPath, spare, nullptr);
  if (length == 0) return LastError();
  if (length >= kLongestPath) return ENAMETOOLONG;

  std::wstring_view full(spare, length), prefix = LR"(\\?\)";
  if (full.starts_with(prefix)) {
    prefix = L"";
  } else if (full.starts_with(LR"(\\.\)")) {
    return EINVAL;  // A device or a pipe, such as NUL.
  } else if (full.starts_with(LR"(\\)")) {
    prefix = LR"(\\?\UNC\)";
    full.remove_prefix(2);
  }
  *std::ranges::copy(full, std::ranges::copy(prefix, path).out).out = L'\0';
  return 0;
}

/// Null on the file systems that have no permissions to keep.
HeapArray<char> PermissionsOf(HANDLE file) {
  DWORD bytes = 0;
  GetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, nullptr, 0, &bytes);
  HeapArray<char> permissions = ZeroedArray<char>(bytes);
  if (permissions == nullptr || GetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION,
                                                        permissions.get(), bytes, &bytes) == 0) {
    return nullptr;
  }
  return permissions;
}

/// If there is an old file, checks that it may be written, and follows links to it.
int InspectOld(wchar_t* path, wchar_t* spare, HeapArray<char>& permissions) {
  const DWORD attributes = GetFileAttributesW(path);
  if (attributes == INVALID_FILE_ATTRIBUTES) return 0;
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return EISDIR;
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) return EACCES;
  HANDLE old = CreateFileW(path, FILE_WRITE_DATA | READ_CONTROL,
                           FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                           OPEN_EXISTING, 0, nullptr);
  // A link that leads nowhere is itself replaced.
  if (old == INVALID_HANDLE_VALUE) return LastError() == ENOENT ? 0 : LastError();

  int error = 0;
  const DWORD length = GetFinalPathNameByHandleW(old, spare, kLongestPath, 0);
  if (length > 0 && length < kLongestPath) {
    std::copy_n(spare, length + 1, path);
  } else if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0) {
    // Some drivers cannot name their files, which matters only for a link.
    error = length == 0 ? LastError() : ENAMETOOLONG;
  }
  permissions = PermissionsOf(old);
  CloseHandle(old);
  return error;
}

/// Creates a file with an unused name in the folder of `path`.
HANDLE CreateBeside(std::wstring_view path, wchar_t* name) {
  wchar_t* after_folder = std::copy_n(path.begin(), path.rfind(L'\\') + 1, name);
  for (int attempt = 0; attempt < 10000; ++attempt) {
    char leaf[kNameRoom] = "";
    std::snprintf(leaf, sizeof leaf, ".lanewise-%lu-%d", GetCurrentProcessId(), attempt);
    std::ranges::copy(leaf, after_folder);
    HANDLE file =
        CreateFileW(name, GENERIC_WRITE, 0, nullptr, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, nullptr);
    if (file != INVALID_HANDLE_VALUE || LastError() != EEXIST) return file;
  }
  return INVALID_HANDLE_VALUE;
}

bool WriteAll(HANDLE file, const char* data, size_t bytes) {
  // A write's size has 32 bits, and network drives refuse far less.
  constexpr size_t kLargestWrite = size_t{16} << 20;
  while (bytes > 0) {
    const auto wanted = static_cast<DWORD>(std::min(bytes, kLargestWrite));
    DWORD written = 0;
    if (WriteFile(file, data, wanted, &written, nullptr) == FALSE) return false;
    data += written;
    bytes -= written;
  }
  return FlushFileBuffers(file) != FALSE;
}

}  // namespace

int SaveFile(const char* path, const void* data, size_t bytes) {
  const HeapArray<wchar_t> room = ZeroedArray<wchar_t>(2 * kPathRoom);
  if (room == nullptr) return ENOMEM;
  wchar_t* target = room.get();
  wchar_t* temporary = target + kPathRoom;
  HeapArray<char> permissions;
  int error = Extend(path, target, temporary);
  if (error == 0) error = InspectOld(target, temporary, permissions);
  if (error != 0) return error;

  HANDLE file = CreateBeside(target, temporary);
  if (file == INVALID_HANDLE_VALUE) return LastError();
  // Nobody else can open it meanwhile. Some network drives let no client set permissions.
  if (permissions) SetFileSecurityW(temporary, DACL_SECURITY_INFORMATION, permissions.get());
  if (!WriteAll(file, static_cast<const char*>(data), bytes)) error = LastError();
  if (CloseHandle(file) == FALSE && error == 0) error = LastError();
  // `ReplaceFileW` takes several steps, and can fail with the old file gone.
  constexpr DWORD kHow = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  if (error == 0 && MoveFileExW(temporary, target, kHow) == FALSE) error = LastError();
  if (error != 0) DeleteFileW(temporary);
  return error;
}

}  // namespace lw_internal::os
