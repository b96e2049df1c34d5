/* All of the pqfmt API. Each header below is the reference for its topic. */
#ifndef PQFMT_PQFMT_H
#define PQFMT_PQFMT_H

#include "pqfmt/advise.h"
#include "pqfmt/arrow.h"
#include "pqfmt/bloom.h"
#include "pqfmt/context.h"
#include "pqfmt/distribute.h"
#include "pqfmt/error.h"
#include "pqfmt/input.h"
#include "pqfmt/inspect.h"
#include "pqfmt/manifest.h"
#include "pqfmt/parquet.h"
#include "pqfmt/print.h"
#include "pqfmt/progress.h"
#include "pqfmt/query.h"
#include "pqfmt/reader.h"
#include "pqfmt/source.h"
#include "pqfmt/stream.h"
#include "pqfmt/suggest.h"
#include "pqfmt/write.h"
#include "pqfmt/writer.h"

#endif
