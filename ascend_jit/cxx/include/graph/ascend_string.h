// The graph's own string.
#pragma once

#include <string>

namespace ge {

class AscendString {
public:
    AscendString(const char* text = "") : text_(text != nullptr ? text : "") {}  // NOLINT

    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }

private:
    std::string text_;
};

}  // namespace ge
