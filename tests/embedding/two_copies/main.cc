#include <hwy/highway.h>

#include <cstdio>

float FirstSoftmax();
float SecondSoftmax();
bool FirstFail();
const char* FirstError();
const char* SecondError();

int main() {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<float, 1> tag;
  if (FirstFail()) std::puts(FirstError());
  std::printf("[%s] %g %g %g\n", SecondError(), FirstSoftmax(), SecondSoftmax(),
              hn::GetLane(hn::Sqrt(hn::Set(tag, 16.0f))));
}
