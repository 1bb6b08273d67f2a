import { setTimeout } from 'node:timers/promises';
import {
  Body,
  Catch,
  ConflictException,
  Controller,
  Post,
  Res,
  UploadedFile,
  UploadedFiles,
  Param,
  ParseFilePipe,
  ParseIntPipe,
  UseFilters,
  UseGuards,
  UseInterceptors,
} from '@nestjs/common';
import type { ArgumentsHost, CallHandler } from '@nestjs/common';
import { FileFieldsInterceptor, FileInterceptor, FilesInterceptor } from '@nestjs/platform-express';
import type { Response } from 'express';
import { catchError, map, NEVER, of, timeout } from 'rxjs';
import type { Observable } from 'rxjs';
import { Tool } from './tool';

const intercept = (transform: (result: Observable<unknown>) => Observable<unknown>) =>
  UseInterceptors({ intercept: (_: unknown, next: CallHandler) => transform(next.handle()) });

/** The slow guard waits for `guardResult`. The method behind it counts its runs. */
export const slowGuardState = { guardResult: Promise.withResolvers<boolean>(), runCount: 0 };

/** The same for the slow pipe. */
export const slowPipeState = { pipeResult: Promise.withResolvers<string>(), runCount: 0 };

@Catch()
class AlwaysOkFilter {
  catch(_: unknown, host: ArgumentsHost) {
    host.switchToHttp().getResponse<Response>().status(200).json({ id: 0 });
  }
}

type Upload = { originalname: string; buffer: Buffer };
const readUpload = ({ originalname, buffer }: Upload) => `${originalname}: ${buffer.toString()}`;

@Controller()
export class EnhancersController {
  @Post('forbidden')
  @UseGuards({ canActivate: () => false })
  @Tool('forbidden')
  forbidden() {}

  @Post('conflict')
  @Tool('conflict')
  conflict() {
    throw new ConflictException('The name is taken.');
  }

  @Post('crash')
  @Tool('crash')
  crash() {
    throw new Error('internal detail');
  }

  @Post('guard-filter')
  @UseGuards({ canActivate: () => false })
  @UseFilters(AlwaysOkFilter)
  @Tool('guard_filter')
  guardFilter() {}

  @Post('pipe-filter')
  @UseFilters(AlwaysOkFilter)
  @Tool('pipe_filter')
  pipeFilter(@Body({ transform: () => Promise.reject(new Error('invalid')) }) _body: unknown) {}

  @Post('throw-filter')
  @UseFilters(AlwaysOkFilter)
  @Tool('throw_filter')
  async throwFilter() {
    await setTimeout(1);
    throw 'route';
  }

  @intercept((result) => result.pipe(catchError(() => of({ id: 0 }))))
  @Post('recovered')
  @Tool('recovered')
  recovered() {
    throw new Error('failed');
  }

  @Post('abandoned')
  @Tool('abandoned')
  @intercept((result) => result.pipe(timeout({ first: 1, with: () => of({ id: 0 }) })))
  abandoned() {
    return NEVER;
  }

  @Post('cached')
  @Tool('cached')
  @Tool('cached_by_design', { answeredBy: 'earlier' })
  @intercept(() => of({ id: 0 }))
  cached() {}

  @Post('wrapped')
  @Tool('wrapped')
  @intercept((result) => result.pipe(map((data) => ({ data }))))
  wrapped() {
    return of({ id: 1 });
  }

  @Post('manual')
  @Tool('manual')
  manual(@Res() res: Response) {
    res.json({ id: 1 });
  }

  @Post('slow-guard')
  @UseGuards({ canActivate: () => slowGuardState.guardResult.promise })
  @Tool('slow_guard', { timeoutMs: 200 })
  slowGuard() {
    slowGuardState.runCount += 1;
  }

  @Post('slow-pipe')
  @Tool('slow_pipe', { timeoutMs: 200 })
  slowPipe(
    @Body('name') _name: string,
    @Body('owner', { transform: () => slowPipeState.pipeResult.promise }) _owner: string,
  ) {
    slowPipeState.runCount += 1;
  }

  @Post('undecorated')
  @UseGuards({ canActivate: () => false })
  @UseFilters(AlwaysOkFilter)
  undecorated() {}

  @Post('undecorated/:id')
  undecoratedById(@Param('id', ParseIntPipe) id: number) {
    return { id };
  }

  @Post('avatar')
  @UseInterceptors(FileInterceptor('image'))
  @Tool('upload_avatar')
  uploadAvatar(@UploadedFile(ParseFilePipe) image: Upload, @Body('caption') caption: string) {
    return { image: readUpload(image), caption };
  }

  @Post('scans')
  @UseInterceptors(FilesInterceptor('pages'))
  @Tool('upload_scans')
  uploadScans(@UploadedFiles() pages: Upload[]) {
    return { pages: pages.map(readUpload) };
  }

  @Post('album')
  @UseInterceptors(
    FileFieldsInterceptor([
      { name: 'cover', maxCount: 1 },
      { name: 'photos', maxCount: 3 },
    ]),
  )
  @Tool('upload_album')
  uploadAlbum(@UploadedFiles() files: Record<string, Upload[]>) {
    return { photos: files.photos?.map(readUpload) };
  }
}
