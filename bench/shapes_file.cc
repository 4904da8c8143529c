#include "shapes_file.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "text.h"
#include "workload.h"

namespace lanewise::bench {
namespace {

struct Record {
  int line;
  std::vector<std::string> cells;
  bool unclosed = false;  ///< A quote runs to the end of the file.
};

std::vector<Record> Records(std::string_view text, char separator) {
  std::vector<Record> records = {{1, {""}}};
  int line = 1;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i], next = i + 1 < text.size() ? text[i + 1] : '\0';
    if (c == '\r' && next == '\n') continue;
    const bool ends_line = c == '\r' || c == '\n';
    line += ends_line;
    std::string& cell = records.back().cells.back();
    if (quoted && c == '"' && next == '"') {
      cell += text[++i];
    } else if (c == '"' && (quoted || Trim(cell).empty())) {
      quoted = !quoted;
    } else if (!quoted && c == separator) {
      records.back().cells.emplace_back();
    } else if (!quoted && ends_line) {
      records.push_back({line, {""}});
    } else {
      cell += c;
    }
  }
  records.back().unclosed = quoted;
  for (Record& record : records) {
    for (std::string& cell : record.cells) cell = Trim(Join(Split(cell, "\u00A0"), " "));
    while (!record.cells.empty() && record.cells.back().empty()) record.cells.pop_back();
  }
  return records;
}

/// The header, in lower case, and the records after it.
std::vector<Record> Table(std::string_view text) {
  for (const char separator : {',', ';', '\t', '|'}) {
    std::vector<Record> records = Records(text, separator);
    for (auto record = records.begin(); record != records.end(); ++record) {
      std::vector<std::string> names = record->cells;
      std::ranges::transform(names, names.begin(), Lower);
      if (names.size() < 2 || !Contains(names, "op")) continue;
      record->cells = names;
      return {record, records.end()};
    }
  }
  return {};
}

/// Drops the zero decimals of 128.0 and 128.00. Three could be thousands.
std::string WithoutDecimals(std::string size) {
  for (const std::string_view tail : {".0", ".00", ",0", ",00"}) {
    if (size.ends_with(tail)) return size.substr(0, size.size() - tail.size());
  }
  return size;
}

Group ParseRecord(const std::vector<std::string>& header, const Record& record) {
  if (record.unclosed) throw Misuse("a quotation mark is never closed");
  if (record.cells.size() > header.size())
    throw Misuse("it has more cells than the header; a cell with a comma needs quotation marks");
  const auto cell = [&](const std::string& name) {
    if (std::ranges::count(header, name) > 1) throw Misuse("two columns are called " + name);
    const auto column = static_cast<size_t>(std::ranges::find(header, name) - header.begin());
    return column < record.cells.size() ? record.cells[column] : "";
  };
  const Op& op = FindOp(cell("op"));
  std::string shape = cell("shape");
  if (shape.empty()) {
    std::vector<std::string> sizes;
    for (const std::string& name : op.sizes) {
      const std::string size = WithoutDecimals(cell(name));
      if (size.empty() && sizes.size() + op.optional_sizes >= op.sizes.size()) break;
      if (size.empty()) throw Misuse(op.name + " needs a cell under " + name + ", or under shape");
      if (size.find_first_of(",xX") != std::string::npos)
        throw Misuse(name + " is " + Quoted(size) + ", not a positive number in digits");
      sizes.push_back(size);
    }
    shape = Join(sizes, "x");
  }
  if (!cell("options").empty()) shape.append(",") += Join(Split(cell("options"), " "), ",");
  Group group = ParseShape(op, shape);
  for (Case& c : group) c.label = cell("name");
  return group;
}

}  // namespace

std::vector<ShapesRow> ReadShapes(const std::string& path) {
  std::ostringstream contents;
  errno = 0;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  if (errno != 0) throw Misuse("cannot read " + path + ": " + std::strerror(errno));
  std::string text = contents.str();
  if (text.find('\0') != std::string::npos)
    throw Misuse(path + ", line 1: this is not plain text; save the sheet as CSV UTF-8");
  if (text.starts_with("\uFEFF")) text.erase(0, 3);

  const std::vector<Record> table = Table(text);
  if (table.empty())
    throw Misuse(path + ", line 1: there is no header, such as op,shape or op,m,n,k");
  const auto where = [&](const Record& record) {
    return path + ", line " + std::to_string(record.line);
  };
  std::vector<ShapesRow> rows;
  for (const Record& record : std::span(table).subspan(1)) {
    if (record.cells.empty() || record.cells[0].starts_with('#')) continue;
    try {
      rows.push_back({where(record), ParseRecord(table[0].cells, record)});
    } catch (const Misuse& fault) {
      throw Misuse(where(record) + ": " + fault.what());
    }
  }
  if (rows.empty()) throw Misuse(where(table[0]) + ": no shape follows the header");
  return rows;
}

}  // namespace lanewise::bench
