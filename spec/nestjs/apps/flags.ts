import { Body, Controller, Get, Post, Query } from '@nestjs/common';
import { Transform, Type } from 'class-transformer';
import { IsBoolean, IsOptional } from 'class-validator';
import { Tool } from './tool';

class FlagsDto {
  @IsOptional()
  @IsBoolean()
  @Type(() => Boolean)
  typed?: boolean;

  @IsOptional()
  @IsBoolean()
  plain?: boolean;

  @IsOptional()
  @IsBoolean()
  @Transform(({ obj }) => String((obj as FlagsDto).parsed) === 'true')
  parsed?: boolean;

  @IsOptional()
  @IsBoolean()
  @Transform(({ value }) => value === true || value === 'true')
  compared?: boolean;

  @IsOptional()
  @IsBoolean({ each: true })
  @Type(() => Boolean)
  list?: boolean[];
}

@Controller('flags')
export class FlagsController {
  @Get()
  @Tool('read_flags')
  read(@Query() flags: FlagsDto) {
    return flags;
  }

  @Post()
  @Tool('write_flags')
  write(@Body() flags: FlagsDto) {
    return flags;
  }
}
